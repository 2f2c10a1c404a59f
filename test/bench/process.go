package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func (b *bench) buildWeir() {
	build := exec.CommandContext(b.ctx, "go", "build", "-o", filepath.Join(b.dir, "weir"), "github.com/weirq/weir/cmd/weir")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())
}

// newCommand gives weir none of the caller's credentials or settings.
func (b *bench) newCommand(databaseURL string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, filepath.Join(b.dir, "weir"), args...)
	cmd.Dir = b.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "WEIR_DATABASE_URL=" + databaseURL}
	return cmd
}

// usage is a command's duration and peak memory. peakMB comes from /proc, so it is 0 except on Linux.
type usage struct{ seconds, peakMB float64 }

// runWeir runs a command to its end. A nil stdout discards its output.
func (d *db) runWeir(stdout io.Writer, args ...string) usage {
	return d.measureCommand(d.newCommand(d.url, args...), stdout)
}

func (d *db) measureCommand(cmd *exec.Cmd, stdout io.Writer) usage {
	log := must(os.Create(filepath.Join(d.dir, "stderr")))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = stdout, log

	var u usage
	startedAt := time.Now()
	check(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			u.seconds = time.Since(startedAt).Seconds()
			if err != nil {
				check(fmt.Errorf("weir %s: %w: %.2000s", cmd.Args[1], err, must(os.ReadFile(log.Name()))))
			}
			return u
		case <-time.After(50 * time.Millisecond):
			u.peakMB = max(u.peakMB, readMemoryMB(cmd.Process.Pid, "VmHWM"))
		}
	}
}

// runWeirJSON runs a command with --json and returns one field of its reply.
func (d *db) runWeirJSON(field string, args ...string) (any, usage) {
	var out bytes.Buffer
	u := d.runWeir(&out, append(args, "--json")...)
	var reply map[string]any
	check(json.Unmarshal(out.Bytes(), &reply))
	return reply[field], u
}

func (d *db) createToken(role string) string {
	token, _ := d.runWeirJSON("token", "token", "create", "--role", role)
	return fmt.Sprint(token)
}

// node is a running `weir serve`.
type node struct {
	cmd *exec.Cmd
	url string
}

func (d *db) serve() node { return d.startNode(d.url) }

func (b *bench) startNode(databaseURL string, args ...string) node {
	n := node{cmd: b.newCommand(databaseURL, append([]string{"serve", "--listen", "127.0.0.1:0", "--log-format", "json"}, args...)...)}
	log := bufio.NewScanner(must(n.cmd.StderrPipe()))
	check(n.cmd.Start())
	var last string
	for log.Scan() {
		last = log.Text()
		var line struct{ Msg, URL string }
		if json.Unmarshal(log.Bytes(), &line) == nil && line.Msg == "listening" {
			n.url = line.URL
			go func() {
				for log.Scan() {
					continue
				}
			}()
			return n
		}
	}
	panic(failure{fmt.Errorf("weir serve did not start: %s", last)})
}

func (n node) stop() {
	_ = n.cmd.Process.Signal(syscall.SIGTERM) // cancelling the context may have killed it
	_ = n.cmd.Wait()
}

func readMemoryMB(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kB float64
	_, _ = fmt.Sscan(rest, &kB)
	return kB / 1024
}

// readCPUSeconds is the CPU time of a process and of its children that have ended.
func readCPUSeconds(pid int) (seconds float64) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 15 {
		for _, ticks := range fields[11:15] {
			seconds += must(strconv.ParseFloat(string(ticks), 64)) / 100
		}
	}
	return seconds
}

// readTreeCPUSeconds adds the CPU time of all descendants.
func readTreeCPUSeconds(pid int) float64 {
	seconds := readCPUSeconds(pid)
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			seconds += readTreeCPUSeconds(must(strconv.Atoi(child)))
		}
	}
	return seconds
}

// fetchPage reads a node's page to its end.
func (b *bench) fetchPage(n node, token, path string) {
	req := must(http.NewRequestWithContext(b.ctx, http.MethodGet, n.url+path, nil))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	check(err)
	defer resp.Body.Close()
	must(io.Copy(io.Discard, resp.Body))
	requireCount("the status of "+path, resp.StatusCode, http.StatusOK)
}

// waitForSummary excludes the summary job, which keeps a core busy for at most a twentieth of the time.
func (d *db) waitForSummary() {
	for d.queryInt("SELECT count(*) FROM weir.summary WHERE refresh_at > now()") == 0 {
		time.Sleep(100 * time.Millisecond)
	}
}
