package cmd

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/payload/codec"
	"example.com/mq/internal/payload/expr"
	"example.com/mq/pkg/match"
)

// payloadOptions are the flags that read, filter and encode payloads. A command
// registers those that it has, and registerSchema after them.
type payloadOptions struct {
	*streams
	flags          *pflag.FlagSet
	decode, encode codec.Choice
	schema         codec.Schema
	// responseType is the schema's type for decoding, where that is another than for encoding.
	responseType     string
	where, selection string
}

func formatChoice(target *codec.Choice) pflag.Value {
	return completable{value[codec.Choice]{target: target, parse: codec.ParseChoice}, codec.Names()}
}

func (o *payloadOptions) registerWhere(flags *pflag.FlagSet) {
	flags.Var(once(&o.where, "join conditions as in '(A) and (B)'"), "where", "keep only the messages for which this jq `expression` is true")
}

func (o *payloadOptions) registerSelect(flags *pflag.FlagSet) {
	flags.Var(once(&o.selection, "'A, B' prints two results"), "select", "print the results of this jq `expression` in place of the payload")
}

func (o *payloadOptions) registerDecode(flags *pflag.FlagSet) {
	flags.Var(formatChoice(&o.decode), "decode", "read payloads in this `format`, also inside gzip: "+strings.Join(codec.Names(), ", "))
}

func (o *payloadOptions) registerEncode(flags *pflag.FlagSet) {
	flags.Var(formatChoice(&o.encode), "encode", "send JSON in this `format`, to which +gzip can be added: "+strings.Join(codec.Names(), ", "))
}

func (o *payloadOptions) registerSchema(io *streams, flags *pflag.FlagSet) {
	o.streams, o.flags = io, flags
	flags.Var(once(&o.schema.Path, "a .proto's imports are read with it"), "schema", "the `file` of a .proto, a descriptor set or an .avsc")
	flags.StringVar(&o.schema.Type, "schema-type", "", "the `name` of the message or record in the schema")
	flags.StringArrayVar(&o.schema.ImportPaths, "schema-path", nil, "a `folder` in which to look for a .proto's imports; it can be repeated")
}

// check refuses a flag that would be ignored.
func (o *payloadOptions) check() error {
	for _, name := range []string{"schema", "schema-type", "response-type"} {
		if o.flags.Changed(name) && o.flags.Lookup(name).Value.String() == "" {
			return usagef("--%s is empty; in a script, look for an unset variable", name)
		}
	}
	for _, name := range []string{"schema-type", "schema-path", "response-type"} {
		if o.flags.Changed(name) && o.schema.Path == "" {
			return usagef("--%s needs --schema", name)
		}
	}
	switch {
	case o.responseType != "" && !o.decode.TakesSchema():
		return usagef("--response-type needs --decode with protobuf, avro or auto")
	case o.schema.Path == "" || o.decode.TakesSchema() || o.encode.TakesSchema():
		return nil
	case o.flags.Lookup("decode") == nil:
		return usagef("--schema needs --encode with protobuf, avro or auto")
	}
	return usagef("--schema needs --decode with protobuf, avro or auto")
}

// content reads the schema and compiles the expressions, so that a mistake shows before any connection.
func (o *payloadOptions) content() (content consume.Content, err error) {
	if err := o.check(); err != nil {
		return content, err
	}
	if o.flags.Changed("where") {
		content.Where, err = o.compile("--where", o.where, consume.Variables())
	}
	if err == nil && o.flags.Changed("select") {
		content.Select, err = o.compile("--select", o.selection, consume.Variables())
	}
	if err == nil && o.flags.Changed("decode") {
		schema := o.schema
		if o.responseType != "" {
			schema.Type = o.responseType
		}
		content.Decoder, err = codec.NewDecoder(o.decode, schema)
	}
	return content, err
}

// encoder returns nil without --encode.
func (o *payloadOptions) encoder() (*codec.Encoder, error) {
	err := o.check()
	if err != nil || !o.flags.Changed("encode") {
		return nil, err
	}
	return codec.NewEncoder(o.encode, o.schema)
}

func (o *payloadOptions) compile(flag, text string, variables []string) (*expr.Expr, error) {
	return expr.Compile(text, expr.Options{Flag: flag, Variables: variables, OnStuck: o.exitAtOnce})
}

// exitAtOnce ends mq as a crash would, so the broker sends again what is not acknowledged.
func (o *payloadOptions) exitAtOnce(cause error) {
	o.err.Error(cause)
	if o.beforeExit != nil {
		o.beforeExit()
	}
	os.Exit(1)
}

// warnOfGroups says that a member of a group is the only one to get what it leaves out.
func (o *payloadOptions) warnOfGroups(filters ...match.Filter) {
	at := slices.IndexFunc(filters, match.Filter.Shared)
	if at >= 0 && o.flags.Changed("where") {
		o.err.Warn("a message that --where leaves out is acknowledged, so no other member of the group %.200q gets it; "+
			"give members with different expressions a group each", filters[at])
	}
}
