package sparkplug

import (
	"cmp"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// A printer writes one payload as JSON. For a birth it adds definitions to the scopes that
// it is given, and for any other message it looks them up there.
type printer struct {
	jsonvalue.Writer
	// learning is set for a birth.
	learning *birth
	// templates is the top of the edge node's birth, which defines the templates of its devices too.
	templates scope
}

func (p *printer) payload(data []byte, in scope) ([]byte, error) {
	r, err := readPayload(data)
	if err != nil {
		return nil, err
	}
	p.BeginObject()
	p.members(&r, payloadTimestamp, payloadSeq, payloadUUID, payloadBody)
	p.Key("metrics")
	err = p.list(&r, payloadMetrics, func(span wire.Span) error { return p.metric(span, in, scope{}) })
	if err != nil {
		return nil, jsonfield.In("metrics", err)
	}
	p.EndObject()
	return p.Result()
}

// members writes those of these fields that are present. None of them is a message.
func (p *printer) members(r *record, numbers ...int32) {
	for _, number := range numbers {
		if !r.has(number) {
			continue
		}
		f := r.layout.fields[number-1]
		p.Key(f.name)
		switch f.kind {
		case numberKind:
			p.Uint(r.number(number))
		case flagKind:
			p.Bool(r.number(number) != 0)
		case textKind:
			p.String(r.text(number))
		default:
			p.Bytes(r.fields[number].Body.Bytes())
		}
	}
}

// list writes a repeated field as an array.
func (p *printer) list(r *record, number int32, write func(wire.Span) error) error {
	p.BeginArray()
	if p.Err() != nil {
		return p.Err()
	}
	for i, f := range r.each(number) {
		err := cmp.Or(write(f.Body), p.Err())
		if err != nil {
			return jsonfield.At(i, err)
		}
	}
	p.EndArray()
	return nil
}

// explain completes what a message says of a metric, parameter or property, or learns it from a birth.
// It looks in the second scope for what the first lacks, and returns the scope below the definition.
func (p *printer) explain(sent *definition, in, fallback scope, keys ...key) (scope, error) {
	if len(keys) == 0 {
		return scope{}, nil
	}
	if p.learning != nil {
		return p.learn(*sent, in, keys)
	}
	known := in.find(keys[0])
	if known == nil {
		in = fallback
		known = in.find(keys[0])
	}
	if known != nil {
		sent.name = known.name
		sent.datatype = cmp.Or(sent.datatype, known.datatype)
		sent.template = cmp.Or(sent.template, known.template)
	}
	return in.below(known), nil
}

func (p *printer) learn(d definition, in scope, keys []key) (scope, error) {
	if in.birth == nil {
		return scope{}, nil
	}
	for i := range keys {
		keys[i].parent = in.parent
	}
	return in.below(&d), in.birth.define(&d, keys...)
}

// metricKeys returns the ways to find a metric, the name first.
func metricKeys(r *record, name string, keys []key) []key {
	if name != "" {
		keys = append(keys, key{by: byMetricName, name: name})
	}
	if r.has(metricAlias) {
		keys = append(keys, key{by: byAlias, alias: r.number(metricAlias)})
	}
	return keys
}

func (p *printer) metric(span wire.Span, in, fallback scope) error {
	r, err := metricLayout.read(span)
	if err != nil {
		return err
	}
	d := definition{name: r.text(metricName), datatype: datatype(r.number(metricDatatype))}
	if r.held == templateValue {
		template, err := templateLayout.read(r.value.Body)
		if err != nil {
			return err
		}
		d.template = template.text(templateRef)
	}
	below, err := p.explain(&d, in, fallback, metricKeys(&r, d.name, make([]key, 0, 2))...)
	if err != nil {
		return err
	}

	p.BeginObject()
	if d.name != "" {
		p.Key("name")
		p.String(d.name)
	}
	p.members(&r, metricAlias, metricTimestamp)
	err = p.typedValue(&r, "datatype", d, r.number(metricIsNull) != 0, below)
	if err != nil {
		return err
	}
	p.members(&r, metricIsNull, metricIsHistorical, metricIsTransient)
	if r.has(metricMetadata) {
		err = jsonfield.In("metadata", p.metadata(r.fields[metricMetadata].Body))
	}
	if err == nil && r.has(metricProperties) {
		p.Key("properties")
		err = jsonfield.In("properties", p.propertySet(r.fields[metricProperties].Body, below))
	}
	p.EndObject()
	return err
}

func (p *printer) metadata(span wire.Span) error {
	r, err := metadataLayout.read(span)
	p.Key("metadata")
	p.BeginObject()
	for i := range metadataLayout.fields {
		p.members(&r, int32(i+1))
	}
	p.EndObject()
	return err
}

// template writes a definition, or an instance of the template with this name.
func (p *printer) template(span wire.Span, name string, in scope) error {
	r, err := templateLayout.read(span)
	if err != nil {
		return err
	}
	defined := p.templates.below(p.templates.find(key{by: byMetricName, name: name}))
	p.BeginObject()
	p.members(&r, templateVersion, templateRef, templateIsDefinition)
	if r.has(templateParameters) {
		p.Key("parameters")
		err = p.list(&r, templateParameters, func(span wire.Span) error { return p.parameter(span, in, defined) })
		if err != nil {
			return jsonfield.In("parameters", err)
		}
	}
	p.Key("metrics")
	err = p.list(&r, templateMetrics, func(span wire.Span) error { return p.metric(span, in, defined) })
	p.EndObject()
	return jsonfield.In("metrics", err)
}

func (p *printer) parameter(span wire.Span, in, fallback scope) error {
	r, err := parameterLayout.read(span)
	if err != nil {
		return err
	}
	d := definition{name: r.text(parameterName), datatype: datatype(r.number(parameterType))}
	_, err = p.explain(&d, in, fallback, key{by: byParameterName, name: d.name})
	if err != nil {
		return err
	}
	p.BeginObject()
	p.members(&r, parameterName)
	err = p.typedValue(&r, "type", d, false, scope{})
	p.EndObject()
	return err
}
