package api

import (
	"cmp"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirq/weir/client/weirtype"
)

func newJSONFormat() huma.Format { return huma.Format{Marshal: encodeLine, Unmarshal: decodeBody} }

// encodeLine writes value and a newline. The v1 options keep null for a nil slice and
// omitempty for zero values. HTML escapes would make a stored result exceed its limit.
func encodeLine(w io.Writer, value any) error {
	line, err := json.Marshal(value, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// decodeBody rejects an unknown field, since a misspelled "result" would be lost, and
// stops at the first list item over a limit.
func decodeBody(data []byte, into any) error {
	// Invalid UTF-8 is rejected separately, because a result may hold an unpaired \u escape.
	if !utf8.Valid(data) {
		return errors.New("it is not UTF-8")
	}
	err := json.Unmarshal(data, into, jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false),
		json.RejectUnknownMembers(true), json.WithUnmarshalers(newItemCounter()))
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("unknown field %.100q", semantic.JSONPointer.LastToken())
	case semantic.JSONPointer.LastToken() == "id" && semantic.JSONKind != '"':
		return errors.New("an id is a JSON string")
	case semantic.JSONPointer.LastToken() == "id":
		return fmt.Errorf("the value at %.100q is not an id", semantic.JSONPointer)
	case semantic.Err != nil:
		return fmt.Errorf("at %.100q: %w", semantic.JSONPointer, semantic.Err)
	}
	return fmt.Errorf("the value at %.100q cannot be a JSON %s", strings.TrimPrefix(string(semantic.JSONPointer), "/"), describeKind(semantic.JSONKind))
}

func describeKind(kind jsontext.Kind) string {
	return cmp.Or(map[jsontext.Kind]string{'{': "object", '[': "array"}[kind], kind.String())
}

// newItemCounter returns a hook that counts a body's list items before they are decoded.
// It does not see the inside of raw JSON, such as a result, which is limited by size.
func newItemCounter() *json.Unmarshalers {
	itemCount := 0
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ any) error {
		kind, index := decoder.StackIndex(decoder.StackDepth())
		if kind != '[' {
			return errors.ErrUnsupported
		}
		itemCount++
		switch {
		case index == weirtype.MaxBatch && decoder.StackPointer().Parent() == "/claims":
			return fmt.Errorf("the batch has too many claims; the limit is %d", weirtype.MaxBatch)
		case itemCount > weirtype.MaxBodyItems:
			return fmt.Errorf("the body has too many list items; the limit is %d", weirtype.MaxBodyItems)
		}
		return errors.ErrUnsupported // continue with the default decoding
	})
}
