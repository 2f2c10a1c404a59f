// Package webhook parses the notifications that registries send. It identifies the sender
// from the payload, and extracts no host or URL. Its errors quote nothing from the request.
package webhook

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
)

// envelope has the top-level members and the headers that identify a sender.
type envelope struct {
	Events       presence `json:"events"`
	Target       presence `json:"target"`
	Timestamp    presence `json:"timestamp"`
	EventData    presence `json:"event_data"`
	PushData     presence `json:"push_data"`
	DockerURL    presence `json:"docker_url"`
	Updated      presence `json:"updated_tags"`
	Package      presence `json:"package"`
	Registry     presence `json:"registry_package"`
	HookID       presence `json:"hook_id"`
	Message      presence `json:"message"`
	Subscription presence `json:"subscription"`
	Domain       presence `json:"domain"`
	EventType    presence `json:"event_type"`
	Action       text     `json:"action"`
	Type         text     `json:"type"`
	Source       text     `json:"source"`

	header http.Header
}

// presence records that a member exists, whatever its value.
type presence bool

func (p *presence) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*p = true
	return decoder.SkipValue()
}

// text is a member's value if that is a string, and otherwise empty.
type text string

func (t *text) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, (*string)(t))
}

var errTooManyEvents = errors.New("too many events")

// eventList is an array that stops decoding at [weirtype.MaxWebhookEvents] items.
type eventList[Item any] []Item

func (l *eventList[Item]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]Item)(l))
	}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		if len(*l) == weirtype.MaxWebhookEvents {
			return errTooManyEvents
		}
		var item Item
		err = json.UnmarshalDecode(decoder, &item)
		*l = append(*l, item)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// Parse returns at least one event, or a [*weirtype.InvalidError].
func Parse(header http.Header, body []byte) (provider.Notification, error) {
	// GitHub's default content type is a form with the JSON in one field.
	if encoded, isForm := bytes.CutPrefix(body, []byte("payload=")); isForm {
		decoded, _ := url.QueryUnescape(string(encoded)) // an empty result is reported below
		body = []byte(decoded)
	}
	e := envelope{header: header}
	if json.Unmarshal(body, &e) != nil {
		return provider.Notification{}, weirtype.Invalidf("unknown payload: the body is not a JSON object")
	}
	var names []string
	for _, s := range listSenders() {
		if !s.matches(e) {
			names = append(names, s.name)
			continue
		}
		events, err := s.parse(e, body)
		switch {
		case errors.Is(err, errTooManyEvents):
			return provider.Notification{}, weirtype.Invalidf("the %s payload has more than %d events", s.name, weirtype.MaxWebhookEvents)
		case err != nil:
			return provider.Notification{}, weirtype.Invalidf("malformed %s payload: a field has an unexpected type or encoding", s.name)
		case len(events) == 0:
			events = []provider.Event{{Action: provider.ActionOther}}
		}
		return provider.Notification{Sender: s.name, Events: events}, nil
	}
	return provider.Notification{}, weirtype.Invalidf("unknown payload: expected the default JSON format of one of %s", strings.Join(names, ", "))
}
