package protobuf_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"example.com/mq/internal/payload/codec/protobuf"
	"example.com/mq/internal/payload/codec/protobuf/schema"
)

// An oracle is one message type in Google's runtime for Go.
type oracle struct {
	message protoreflect.MessageDescriptor
	types   *dynamicpb.Types
	// set is a descriptor set with the imports.
	set        *descriptorpb.FileDescriptorSet
	extensions []protoreflect.FieldDescriptor
}

func newOracle(t testing.TB, file string) *oracle {
	t.Helper()
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{"testdata"}})}
	compiled, err := compiler.Compile(t.Context(), file)
	check(t, err)
	o := oracleOf(t, compiled[0])
	o.message = o.find(t, compiled[0].Messages().Get(0).FullName())
	for i := range compiled[0].Extensions().Len() {
		o.addExtension(t, compiled[0].Extensions().Get(i).FullName())
	}
	if file == "two.proto" {
		o.addExtension(t, "test.two.Vendor.vendors")
	}
	return o
}

func oracleOf(t testing.TB, root protoreflect.FileDescriptor) *oracle {
	o := &oracle{set: new(descriptorpb.FileDescriptorSet)}
	isAdded := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if isAdded[file.Path()] {
			return
		}
		isAdded[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		o.set.File = append(o.set.File, protodesc.ToFileDescriptorProto(file))
	}
	add(root)
	files, err := protodesc.NewFiles(o.set)
	check(t, err)
	o.types = dynamicpb.NewTypes(files)
	return o
}

func (o *oracle) find(t testing.TB, name protoreflect.FullName) protoreflect.MessageDescriptor {
	found, err := o.types.FindMessageByName(name)
	check(t, err)
	return found.Descriptor()
}

func (o *oracle) addExtension(t testing.TB, name protoreflect.FullName) {
	found, err := o.types.FindExtensionByName(name)
	check(t, err)
	o.extensions = append(o.extensions, found.TypeDescriptor())
}

func (o *oracle) writeSet(t testing.TB) string {
	data, err := proto.Marshal(o.set)
	check(t, err)
	path := filepath.Join(t.TempDir(), "set")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func (o *oracle) parse(payload []byte) (m *dynamicpb.Message, err error) {
	defer func() { // it panics at a map entry whose second key has the wrong wire type
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the oracle panics: %v", cause)
		}
	}()
	m = dynamicpb.NewMessage(o.message)
	return m, proto.UnmarshalOptions{Resolver: o.types}.Unmarshal(payload, m)
}

func (o *oracle) decode(payload []byte) ([]byte, error) {
	m, err := o.parse(payload)
	if err != nil {
		return nil, err
	}
	return protojson.MarshalOptions{Resolver: o.types}.Marshal(m)
}

func (o *oracle) encode(text []byte) ([]byte, error) {
	m := dynamicpb.NewMessage(o.message)
	err := protojson.UnmarshalOptions{Resolver: o.types}.Unmarshal(text, m)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(m)
}

// expectSameMessage compares payloads by what the oracle reads in them, since their order is free.
func (o *oracle) expectSameMessage(t testing.TB, got, want []byte) {
	t.Helper()
	gotText, err := o.decode(got)
	check(t, err)
	wantText, err := o.decode(want)
	check(t, err)
	expectSameJSON(t, gotText, wantText)
}

// compare takes a random message through both directions of a codec.
func (o *oracle) compare(t *testing.T, c *protobuf.Codec, random *rand.Rand) {
	t.Helper()
	payload := o.randomPayload(t, random)
	for _, p := range [][]byte{payload, append(o.randomPayload(t, random), payload...)} { // two in a row are merged
		want, err := o.decode(p)
		if err != nil && len(p) > len(payload) { // as when two Durations merge with opposite signs
			continue
		}
		check(t, err)
		got, err := c.Decode(p)
		check(t, err)
		expectSameJSON(t, got, want)
	}

	m, err := o.parse(payload)
	check(t, err)
	style := protojson.MarshalOptions{Resolver: o.types, UseProtoNames: random.IntN(2) == 0, UseEnumNumbers: random.IntN(2) == 0}
	text, err := style.Marshal(m)
	check(t, err)
	encoded, err := c.Encode(text)
	check(t, err)
	o.expectSameMessage(t, encoded, payload)
	if len(encoded) != len(payload) { // as it would be with other packing
		t.Fatalf("%s:\n got %x\nwant %x", text, encoded, payload)
	}
}

func (o *oracle) randomPayload(t testing.TB, random *rand.Rand) []byte {
	m := dynamicpb.NewMessage(o.message)
	generator{random, o, t}.fill(m, 3)
	payload, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	check(t, err)
	return payload
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectSameJSON(t testing.TB, got, want []byte) {
	t.Helper()
	var gotValue, wantValue any
	check(t, json.Unmarshal(got, &gotValue))
	check(t, json.Unmarshal(want, &wantValue))
	if diff := cmp.Diff(wantValue, gotValue); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func open(t testing.TB, path, typeName string) *protobuf.Codec {
	t.Helper()
	types, err := schema.Load(path, nil)
	check(t, err)
	c, err := protobuf.New(types, typeName)
	check(t, err)
	return c
}
