package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/model/openai"
)

// modelsFromEnvironment returns the model that the OPENAI_ variables name, if any is set.
func modelsFromEnvironment(ctx context.Context) ([]orchestrator.Model, error) {
	c := openai.Config{APIKey: os.Getenv("OPENAI_API_KEY"), BaseURL: os.Getenv("OPENAI_BASE_URL"), Model: os.Getenv("OPENAI_MODEL")}
	if c.APIKey+c.BaseURL+c.Model == "" {
		return nil, nil
	}
	if c.Model == "" && c.BaseURL != "" {
		c.Model = firstModel(ctx, c)
	}
	c.Model = cmp.Or(c.Model, goopenai.GPT5Dot4Mini)
	m, err := openai.New(c)
	if err != nil {
		return nil, fmt.Errorf("the OPENAI_ variables do not describe a model: %w", err)
	}
	return []orchestrator.Model{{Model: m, Name: c.Model, Images: c.BaseURL == ""}}, nil
}

// firstModel asks a server what it serves. A local one usually has a single model.
func firstModel(ctx context.Context, c openai.Config) string {
	const few = 20 // a longer list is a catalogue, whose first entry is no better a guess than the default
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	client := goopenai.DefaultConfig(c.APIKey)
	client.BaseURL = c.BaseURL
	list, err := goopenai.NewClientWithConfig(client).ListModels(ctx)
	if err != nil || len(list.Models) == 0 || len(list.Models) > few {
		return ""
	}
	return list.Models[0].ID
}
