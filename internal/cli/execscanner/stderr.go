package execscanner

import (
	"fmt"
	"strings"
	"unicode"
)

const (
	// maxStderrBytes is how much of the end of stderr is saved or printed.
	maxStderrBytes = 1 << 20
	// storedTailBytes is how much of it a failed scan's result holds.
	storedTailBytes = 2000
	// errorTailBytes is how much of it an error message quotes.
	errorTailBytes = 400
	// redactionBytes is how much of it is redacted before the tail is cut, so that the cut splits no secret.
	redactionBytes = 64 << 10
)

// tailBuffer is a writer that keeps the last maxStderrBytes.
type tailBuffer struct {
	data []byte
	size int64
}

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	if b.data = append(b.data, p...); len(b.data) > 2*maxStderrBytes {
		b.data = append(b.data[:0], takeLast(b.data, maxStderrBytes)...)
	}
	return len(p), nil
}

// getBytes returns the kept bytes, after a line that counts the omitted ones, if any.
func (b *tailBuffer) getBytes() []byte {
	kept := takeLast(b.data, maxStderrBytes)
	if omittedCount := b.size - int64(len(kept)); omittedCount > 0 {
		return append(fmt.Appendf(nil, "[weir: the first %d bytes of stderr were omitted]\n", omittedCount), kept...)
	}
	return kept
}

// formatTail returns the end of the buffer without secrets and without control characters other than newline.
func (b *tailBuffer) formatTail(secrets redactor) string {
	text := takeLast(secrets.redact(string(takeLast(b.data, redactionBytes))), storedTailBytes)
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(text, " ")))
}

func takeLast[Text string | []byte](text Text, byteCount int) Text {
	return text[max(0, len(text)-byteCount):]
}
