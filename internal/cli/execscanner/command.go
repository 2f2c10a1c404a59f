package execscanner

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	placeholder      = "{}"
	inputPlaceholder = "{input}"
)

func checkCommand(command []string) error {
	hasPlaceholder := func(arg string) bool {
		return strings.Contains(arg, placeholder) || strings.Contains(arg, inputPlaceholder)
	}
	switch {
	case len(command) == 0:
		return errors.New("no command to run; give one after --, as in: -- syft registry:{}")
	case hasPlaceholder(command[0]):
		return errors.New("the program's name contains {}; give the program and each argument separately, as in: -- syft registry:{}")
	case !slices.ContainsFunc(command[1:], hasPlaceholder):
		return errors.New("the command has no {} to stand for the target, and no {input}, as in: -- syft registry:{}")
	}
	return nil
}

// expandArguments rejects a target that would start an argument with a dash, unless
// the command has ended its options with "--".
func expandArguments(command []string, target, inputPath string) ([]string, error) {
	if target == "" || strings.ContainsRune(target, 0) {
		return nil, fmt.Errorf("%w: it is empty or contains a NUL byte", ErrTarget)
	}
	replacer := strings.NewReplacer(placeholder, target, inputPlaceholder, inputPath)
	args := make([]string, len(command))
	for i, arg := range command {
		if target[0] == '-' && strings.HasPrefix(arg, placeholder) && !slices.Contains(command[:i], "--") {
			return nil, fmt.Errorf("%w: it starts with a dash and would be read as an option; put -- before {}", ErrTarget)
		}
		if inputPath == "" && strings.Contains(arg, inputPlaceholder) {
			return nil, fmt.Errorf("%w: it has {input}, but the config gives the scanner no input, as in: scanners: [syft, {name: grype, input: syft}]", ErrStart)
		}
		args[i] = replacer.Replace(arg)
	}
	return args, nil
}

func removeSecrets(env, secretNames []string) []string {
	secretNames = append([]string{
		"WEIR_DATABASE_URL", "WEIR_TOKEN", "DOCKERHUB_TOKEN",
		"PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGPASSFILE",
		"PGSERVICE", "PGSERVICEFILE", "PGSSLCERT", "PGSSLKEY", "PGSSLPASSWORD",
	}, secretNames...)
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(secretNames, name)
	})
}

func (r *Runner) buildEnvironment(job Job, tempDir, inputPath string) []string {
	return slices.Concat(r.env, []string{
		"TMPDIR=" + tempDir,
		r.watchdog.marker,
		"WEIR_IMAGE_PLATFORM=" + job.ImagePlatform,
		"WEIR_INPUT=" + inputPath,
		"WEIR_TARGET=" + job.Target,
		"WEIR_TARGET_ID=" + strconv.FormatInt(job.ID, 10),
		"WEIR_SOURCE=" + job.Source,
		"WEIR_ATTEMPT=" + strconv.Itoa(job.Attempt),
		"WEIR_SCANNER=" + r.opts.Scanner,
	})
}
