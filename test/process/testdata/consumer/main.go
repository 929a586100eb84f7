// Command consumer uses package export from another module.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"example.com/draftsnap/export"
)

func main() {
	ctx := context.Background()
	settings, err := export.SettingsFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	job, err := export.Open(ctx, settings)
	if err != nil {
		log.Fatal(err)
	}
	result, err := job.Run(ctx, export.Trigger{})
	if err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}
