package api

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/casing"

	"github.com/weirq/weir/client/weirtype"
)

const (
	documentPath = "/openapi.json"
	schemaPrefix = "#/components/schemas/"
)

func newDocument() *huma.OpenAPI {
	return &huma.OpenAPI{
		Info: &huma.Info{Title: "Weir", Version: "1", Description: fmt.Sprintf(
			"Each operation's x-role is the role it needs; an operator may call them all. "+
				"Limits: a body of %d bytes, a batch of %d claims, a result of %d bytes, a lease of %.0f seconds, a wait of %.0f seconds.",
			weirtype.MaxBodyBytes, weirtype.MaxBatch, weirtype.MaxResultBytes, weirtype.MaxLease.Seconds(), weirtype.MaxWait.Seconds())},
		Servers:  []*huma.Server{{URL: weirtype.APIPrefix}},
		Security: []map[string][]string{{"token": {}}},
		Components: &huma.Components{
			Schemas:         huma.NewMapRegistry(schemaPrefix, getSchemaName),
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
}

// getSchemaName keeps a domain type's package, since several have a Status or a Summary.
func getSchemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, pkg := huma.DefaultSchemaNamer(t, hint), path.Base(t.PkgPath())
	if t.Name() == "" || pkg == "weirtype" || pkg == "api" || pkg == "v2" || strings.EqualFold(pkg, name) {
		return name
	}
	return casing.Camel(pkg) + name
}

// finishDocument corrects the numbers that encoding/json's "string" option sends as
// strings, which huma overlooks, and encodes the document.
func finishDocument(document *huma.OpenAPI) ([]byte, error) {
	schemas := document.Components.Schemas
	delete(schemas.Map(), "ErrorModel") // huma adds its own to every document
	delete(schemas.Map(), "ErrorDetail")
	for name, schema := range schemas.Map() {
		for _, field := range reflect.VisibleFields(schemas.TypeFromRef(schemaPrefix + name)) {
			key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[key]; property != nil && strings.Contains(options, "string") {
				property.Type, property.Format = huma.TypeString, ""
			}
		}
	}
	return json.Marshal(document)
}
