package weirtype

// MaxSearchLimit bounds [SearchRequest.Limit].
const MaxSearchLimit = 200

// SearchRequest is the text and page of a search.
type SearchRequest struct {
	Text  string `query:"text" doc:"The start of a name, tag or digest. The host and namespace are optional. Empty matches every target."`
	After string `query:"after" doc:"The previous page's next."`
	Limit int    `query:"limit" doc:"At most 200, which is the default."`
}

// SearchHit is a target, tag or digest, in a form that explain accepts.
type SearchHit struct {
	Target string `json:"target"`
	// Rows are the target's rows or, for a tag or index, those of its images.
	Rows []Target `json:"rows"`
}

// SearchPage is one page of hits, sorted bytewise by target.
type SearchPage struct {
	Hits []SearchHit `json:"hits"`
	// Next is the After of the following page, or empty if there is none.
	Next string `json:"next"`
}
