package coverage

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// checksumZip streams a ZIP file that ends with SHA256SUMS, in the format of sha256sum.
type checksumZip struct {
	writer     *zip.Writer
	modifiedAt time.Time
	checksums  bytes.Buffer
}

func newChecksumZip(output io.Writer, modifiedAt time.Time) *checksumZip {
	return &checksumZip{writer: zip.NewWriter(output), modifiedAt: modifiedAt.UTC()}
}

func (z *checksumZip) addFile(path string, content io.Reader) error {
	entry, err := z.writer.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Deflate, Modified: z.modifiedAt})
	if err != nil {
		return err
	}
	hasher := sha256.New()
	if _, err := io.Copy(entry, io.TeeReader(content, hasher)); err != nil {
		return err
	}
	fmt.Fprintf(&z.checksums, "%x  %s\n", hasher.Sum(nil), path)
	return nil
}

func (z *checksumZip) addManifest(path string, manifest bundleManifest) error {
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	return z.addFile(path, bytes.NewReader(append(text, '\n')))
}

// finish writes SHA256SUMS and the ZIP's directory, with summary as its comment.
func (z *checksumZip) finish(summary weirtype.BundleSummary) error {
	if err := z.addFile("SHA256SUMS", bytes.NewReader(z.checksums.Bytes())); err != nil {
		return err
	}
	comment, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	if err := z.writer.SetComment(weirtype.BundleCommentPrefix + string(comment)); err != nil {
		return err
	}
	return z.writer.Close()
}
