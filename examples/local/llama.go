package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/model/openai"
)

var errNotInstalled = errors.New(`llama-server is not on PATH. Install llama.cpp with one of these, then try again:
  brew install llama.cpp
  winget install llama.cpp
  conda install -c conda-forge llama.cpp`)

// llamaDefaults are settings that the same variables in the user's environment override.
var llamaDefaults = []string{
	"LLAMA_ARG_CTX_SIZE=8192",
	"LLAMA_ARG_N_PARALLEL=1",   // every chat then finds the tools already in the prompt cache
	"LLAMA_ARG_N_PREDICT=1024", // a small model can repeat itself until the context is full
	"LLAMA_ARG_REASONING=off",
	"LLAMA_LOG_VERBOSITY=2", // warnings and errors
}

// idleTimeout allows for a CPU, which says nothing while it reads the first prompt.
const idleTimeout = 15 * time.Minute

// llama is a running llama-server.
type llama struct {
	url, key string
	model    orchestrator.Model
	running  context.Context // ends with the process, and its cause says how
	stop     func()          // ends the process and waits for it
}

// startLlama serves a model on loopback, and returns once it is downloaded and loaded.
func startLlama(ctx context.Context, source string, output io.Writer) (*llama, error) {
	program, err := exec.LookPath("llama-server")
	if err != nil {
		return nil, errNotInstalled
	}
	flag, err := sourceFlag(source)
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	running, end := context.WithCancelCause(ctx)
	exited := make(chan struct{})
	// Without a key, any web page could use the server: it allows every origin.
	l := &llama{url: "http://127.0.0.1:" + port, key: rand.Text(), running: running, stop: func() { end(nil); <-exited }}

	fmt.Fprintf(output, "Loading %s with llama-server.\n", source)
	process := exec.CommandContext(running, program, flag, source, "--host", "127.0.0.1", "--port", port, "--jinja", "--temp", "0.2")
	process.Env = append(append(llamaDefaults, os.Environ()...), "LLAMA_API_KEY="+l.key)
	process.Stdout, process.Stderr = output, output
	go func() {
		defer close(exited)
		how := cmp.Or(process.Run(), errors.New("exit status 0"))
		end(fmt.Errorf("llama-server stopped (%w); its messages above say why. LOCAL_MODEL chooses another model", how))
	}()
	if err := l.connect(filepath.Base(source)); err != nil {
		l.stop()
		return nil, err
	}
	return l, nil
}

var repository = regexp.MustCompile(`^\w[\w.-]*/[\w.-]+(:\w+)?$`)

// sourceFlag returns the llama-server flag that takes a source.
func sourceFlag(source string) (string, error) {
	if file, err := os.Stat(source); err == nil && !file.IsDir() {
		return "--model", nil
	}
	if repository.MatchString(source) && !strings.HasSuffix(strings.ToLower(source), ".gguf") {
		return "--hf-repo", nil
	}
	return "", fmt.Errorf("there is no file %q; set LOCAL_MODEL to a GGUF file, or to a Hugging Face repository such as %s", source, defaultModel)
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// properties is what llama-server says of the model as it was loaded.
type properties struct {
	Settings struct {
		ContextWindow int `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Template struct {
		Tools *bool `json:"supports_tool_calls"`
	} `json:"chat_template_caps"`
	Modalities struct {
		Vision bool `json:"vision"`
	} `json:"modalities"`
}

func (l *llama) connect(name string) error {
	p, err := l.properties()
	for ; err != nil; p, err = l.properties() {
		select {
		case <-l.running.Done():
			return context.Cause(l.running)
		case <-time.After(200 * time.Millisecond):
		}
	}
	// llama-server would drop the tools in silence, and the model would invent its answers.
	if p.Template.Tools != nil && !*p.Template.Tools {
		return fmt.Errorf("the chat template of %s has no tool calls; choose another model, or name a template in LLAMA_ARG_CHAT_TEMPLATE_FILE", name)
	}
	m, err := openai.New(openai.Config{BaseURL: l.url + "/v1", APIKey: l.key, Model: name, IdleTimeout: idleTimeout})
	l.model = orchestrator.Model{Model: m, Name: name, ContextWindow: p.Settings.ContextWindow, Images: p.Modalities.Vision}
	return err
}

func (l *llama) properties() (p properties, err error) {
	request, err := http.NewRequestWithContext(l.running, http.MethodGet, l.url+"/props", nil)
	if err != nil {
		return p, err
	}
	request.Header.Set("Authorization", "Bearer "+l.key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return p, errors.New(response.Status)
	}
	err = json.UnmarshalRead(response.Body, &p)
	return p, err
}
