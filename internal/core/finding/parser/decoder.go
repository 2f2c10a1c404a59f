package parser

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
)

// maxTokenBytes bounds one JSON string, which the decoder must buffer.
const maxTokenBytes = 16 << 20

var (
	errTokenTooLong = &MalformedError{Reason: fmt.Sprintf("it has a JSON string of more than %d MiB", maxTokenBytes>>20)}
	errWrongKind    = errors.New("unexpected JSON type")
)

type decoder struct {
	*jsontext.Decoder
	input *boundedInput
}

func newDecoder(reader io.Reader) *decoder {
	d := &decoder{input: &boundedInput{reader: reader}}
	d.Decoder = jsontext.NewDecoder(d.input, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	d.input.getDecodedOffset = d.InputOffset
	return d
}

// describeError returns the input's error if reading failed, and otherwise err as a *MalformedError.
func (d *decoder) describeError(err error) error {
	if d.input.err != nil {
		return d.input.err
	}
	if malformed, ok := errors.AsType[*MalformedError](err); ok {
		return malformed
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return &MalformedError{Reason: fmt.Sprintf("the JSON is truncated at byte %d", d.input.readByteCount)}
	}
	return &MalformedError{Reason: fmt.Sprintf("the JSON is invalid after byte %d", d.InputOffset())}
}

// boundedInput limits how far the decoder reads ahead, and records the first error other than io.EOF.
type boundedInput struct {
	reader           io.Reader
	getDecodedOffset func() int64
	readByteCount    int64
	err              error
}

func (b *boundedInput) Read(buffer []byte) (int, error) {
	if b.readByteCount-b.getDecodedOffset() > maxTokenBytes {
		b.err = errTokenTooLong
	}
	if b.err != nil {
		return 0, b.err
	}
	byteCount, err := b.reader.Read(buffer)
	b.readByteCount += int64(byteCount)
	if !errors.Is(err, io.EOF) {
		b.err = err
	}
	return byteCount, err
}

// valueReader consumes the decoder's next value.
type valueReader func(*decoder) error

// members maps the names in a JSON object to their readers. Other members are skipped.
type members map[string]valueReader

func (m members) read(d *decoder) error {
	return readComposite(d, jsontext.KindBeginObject, jsontext.KindEndObject, func(d *decoder) error {
		name, err := d.ReadToken()
		if err != nil {
			return err
		}
		if readValue, found := m[name.String()]; found {
			return readValue(d)
		}
		return d.SkipValue()
	})
}

// deferShapeErrors returns readers that store an error about a valid JSON value in
// firstError, and then skip the rest of that value.
func (m members) deferShapeErrors(firstError *error) members {
	deferring := members{}
	for name, readValue := range m {
		deferring[name] = func(d *decoder) error {
			depth := d.StackDepth()
			_, startLength := d.StackIndex(depth)
			err := readValue(d)
			if _, isSyntactic := errors.AsType[*jsontext.SyntacticError](err); err == nil || isSyntactic || d.input.err != nil {
				return err
			}
			if _, isMalformed := errors.AsType[*MalformedError](err); !isMalformed {
				err = &MalformedError{Reason: fmt.Sprintf("a value in %q has an unexpected JSON type near byte %d", name, d.InputOffset())}
			}
			if *firstError == nil {
				*firstError = err
			}
			if _, length := d.StackIndex(depth); length == startLength {
				return d.SkipValue()
			}
			for d.StackDepth() > depth {
				if _, err := d.ReadToken(); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return deferring
}

// readComposite calls readItem until an array or object ends. It accepts null as an empty one.
func readComposite(d *decoder, begin, end jsontext.Kind, readItem valueReader) error {
	token, err := d.ReadToken()
	switch {
	case err != nil || token.Kind() == jsontext.KindNull:
		return err
	case token.Kind() != begin:
		return errWrongKind
	}
	for d.PeekKind() != end {
		if err := readItem(d); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

// readArray calls readElement for each element of an array.
func readArray(readElement valueReader) valueReader {
	return func(d *decoder) error {
		return readComposite(d, jsontext.KindBeginArray, jsontext.KindEndArray, readElement)
	}
}

// decodeElements decodes each element of an array and passes it to visit.
func decodeElements[Element any](visit func(Element) error) valueReader {
	return readArray(func(d *decoder) error {
		var element Element
		if err := json.UnmarshalDecode(d.Decoder, &element); err != nil {
			return err
		}
		return visit(element)
	})
}

// decodeInto decodes a value into target.
func decodeInto[Value any](target *Value) valueReader {
	return func(d *decoder) error { return json.UnmarshalDecode(d.Decoder, target) }
}

// recordPresence sets isPresent before it calls readValue.
func recordPresence(isPresent *bool, readValue valueReader) valueReader {
	return func(d *decoder) error {
		*isPresent = true
		return readValue(d)
	}
}
