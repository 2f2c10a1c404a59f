// Package podlist extracts the images and their owners from kubectl's output. It streams
// the input and decodes only the fields of [pod], so no environment variable is retained.
package podlist

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/base/reflist"
)

const bufferBytes = 64 << 10

// The first line that is not blank or a comment determines the format. No reference
// starts with a brace or a hyphen, or has a space after a colon.
var (
	leadingComments = regexp.MustCompile(`\A(\s*#.*\n)*`)
	jsonStart       = regexp.MustCompile(`\A\s*[{[]`)
	yamlStart       = regexp.MustCompile(`\A\s*(---|\w+:(\s|\z))`)
	// YAML does not treat a no-break space as white space.
	noBreakSpaceStart = regexp.MustCompile(`\A\s*\w+:\x{a0}`)
)

var errTruncated = errors.New("the input is truncated")

// Read returns the distinct images in r, which is `kubectl get pods` as JSON or YAML, or a
// list of references. It returns an error for truncated input, and no image for empty input.
func Read(r io.Reader) ([]weirtype.RunningImage, error) {
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), bufferBytes)
	head, err := in.Peek(bufferBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	c := &collector{indexes: map[imageKey]int{}, seenOwners: map[ownerKey]bool{}}
	comments := leadingComments.Find(head)
	switch content := head[len(comments):]; {
	case jsonStart.Match(content):
		_, _ = in.Discard(len(comments)) // cannot fail: the bytes are buffered
		err = readJSON(in, c)
	case yamlStart.Match(content):
		err = readYAML(in, c)
	case noBreakSpaceStart.Match(content):
		err = errors.New("the YAML has a no-break space (U+00A0) after its first key; expected the unedited output of `kubectl get pods -A -o yaml`")
	default:
		err = readReferences(in, c)
	}
	if err != nil {
		return nil, err
	}
	return c.images, nil
}

func readReferences(in io.Reader, c *collector) error {
	for line, err := range reflist.Read(in, reflist.References) {
		if err != nil {
			// reflist's advice on columns names a flag of `weir enqueue`.
			message, _, _ := strings.Cut(err.Error(), ", or pick a table's column")
			return fmt.Errorf("%s; for pods, pass the output of `kubectl get pods -A -o json`", message)
		}
		text := strings.TrimPrefix(line.Text, "docker-pullable://")
		if _, err := ref.Parse(text); err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		c.addImage(imageKey{image: text})
	}
	return nil
}

type imageKey struct{ image, imageID string }

type ownerKey struct {
	imageIndex int
	owner      weirtype.WorkloadOwner
}

// collector removes duplicate images and owners.
type collector struct {
	images     []weirtype.RunningImage
	indexes    map[imageKey]int
	seenOwners map[ownerKey]bool
	podCount   int
}

// addImage returns the index of key in c.images.
func (c *collector) addImage(key imageKey) int {
	index, found := c.indexes[key]
	if !found {
		index = len(c.images)
		c.indexes[key] = index
		c.images = append(c.images, weirtype.RunningImage{Image: key.image, ImageID: key.imageID})
	}
	return index
}

func (c *collector) addPod(p *pod) error {
	c.podCount++
	switch {
	case p.Kind != "" && p.Kind != "Pod": // The API server omits the kind of a list's items.
		return fmt.Errorf("item %d has the kind %.80q; expected Pod, as from `kubectl get pods -A -o json`", c.podCount, p.Kind)
	case len(p.Spec.Containers)+len(p.Status.ContainerStatuses) == 0:
		return fmt.Errorf("item %d has no spec.containers; expected a whole pod, as from `kubectl get pods -A -o json`", c.podCount)
	case p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed":
		return nil
	}
	owner := p.getOwner()
	for _, key := range p.listImages() {
		if index := c.addImage(key); !c.seenOwners[ownerKey{index, owner}] {
			c.seenOwners[ownerKey{index, owner}] = true
			c.images[index].Owners = append(c.images[index].Owners, owner)
		}
	}
	return nil
}

// addDocument checks a top-level object whose items, if it has any, were added already.
func (c *collector) addDocument(document *pod, hasItems bool) error {
	switch {
	case document.Metadata.Continue != "":
		return fmt.Errorf("%w: metadata.continue is set, so it is one page of a longer list", errTruncated)
	case document.Kind == "Pod":
		return c.addPod(document)
	case hasItems && slices.Contains([]string{"", "List", "PodList"}, document.Kind):
		return nil
	}
	return fmt.Errorf("the input has the kind %.80q and no list of pods; expected the output of `kubectl get pods -A -o json`", document.Kind)
}
