// An adapter for gguf-parser-go, which reads headers alone:
//
//	go build && conform run --adapter -- ./conform-gguf-parser-adapter
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"runtime/debug"

	parser "github.com/gpustack/gguf-parser-go"
)

type request struct {
	ID   uint64
	Op   string
	File string
}

type message = map[string]any

func parserVersion() string {
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "github.com/gpustack/gguf-parser-go" {
			return module.Version
		}
	}
	return ""
}

// A panic is left to end the process, so that it counts as a crash.
func answer(r request) message {
	if r.Op == "hello" {
		return message{"status": "ok", "name": "gguf-parser-go", "version": parserVersion(),
			"formats": []string{"gguf"}, "ops": []string{"open", "list", "open_set"}}
	}
	file, err := parser.ParseGGUFFile(r.File)
	if err != nil {
		return message{"status": "reject", "message": err.Error()}
	}
	if r.Op != "list" {
		return message{"status": "ok", "tensor_count": len(file.TensorInfos)}
	}
	tensors := []message{}
	for _, t := range file.TensorInfos {
		tensors = append(tensors, message{"name": t.Name, "dtype": uint32(t.Type), "shape": t.Dimensions})
	}
	return message{"status": "ok", "tensors": tensors}
}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		reply := answer(r)
		reply["id"] = r.ID
		if err := replies.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}
