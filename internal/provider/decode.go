package provider

import (
	"bytes"
	"encoding/json"
	"net/http"
)

// DecodeReply decodes the JSON body of a 200 reply, or returns a [BadReply] failure.
//
// A body with more than maxValues commas is rejected before decoding. That bounds the
// number of array elements and object members, and so the allocation: the three
// bytes "{}," can otherwise cost hundreds.
func DecodeReply(body []byte, maxValues int, reply any) error {
	if bytes.Count(body, []byte(",")) > maxValues || json.Unmarshal(body, reply) != nil {
		return &Failure{Category: BadReply, Status: http.StatusOK}
	}
	return nil
}
