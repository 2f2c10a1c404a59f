package podlist

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
)

// jsonItems passes each element of an array to a collector while it is decoded.
type jsonItems struct {
	collector *collector
	isPresent bool
	// podErr is the collector's error, which the decoder would wrap in Go type names.
	podErr error
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (items *jsonItems) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	items.isPresent = true
	if token, err := decoder.ReadToken(); err != nil || token.Kind() == jsontext.KindNull {
		return err
	} else if token.Kind() != jsontext.KindBeginArray {
		return errors.New("expected an array")
	}
	for decoder.PeekKind() != jsontext.KindEndArray {
		var p pod
		if err := json.UnmarshalDecode(decoder, &p); err != nil {
			return err
		}
		if items.podErr = items.collector.addPod(&p); items.podErr != nil {
			return items.podErr
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// readJSON reads one or more lists, arrays of pods or pods.
func readJSON(in io.Reader, c *collector) error {
	// Checking for duplicate names would also index every object that is skipped.
	decoder := jsontext.NewDecoder(in, jsontext.AllowDuplicateNames(true))
	for {
		document := struct {
			pod
			Items jsonItems `json:"items"`
		}{Items: jsonItems{collector: c}}
		var destination any = &document
		if decoder.PeekKind() == jsontext.KindBeginArray {
			destination = &document.Items
		}
		switch err := json.UnmarshalDecode(decoder, destination); {
		case document.Items.podErr != nil:
			return document.Items.podErr
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("%w: the JSON is not closed", errTruncated)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("invalid JSON for a list of pods: %w", err)
		}
		if err := c.addDocument(&document.pod, document.Items.isPresent); err != nil {
			return err
		}
	}
}
