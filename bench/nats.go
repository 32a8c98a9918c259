package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/testing/testenv"
)

// answers hands each reply to the caller who waits for it.
type answers struct{ waiting sync.Map }

func (a *answers) await(ctx context.Context, send func(id string) error) ([]byte, error) {
	id, answer := strconv.FormatInt(serial.Add(1), 10), make(chan []byte, 1)
	a.waiting.Store(id, answer)
	if err := send(id); err != nil {
		return nil, err
	}
	select {
	case output := <-answer:
		return output, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *answers) deliver(id string, output []byte) {
	if answer, waiting := a.waiting.LoadAndDelete(id); waiting {
		answer.(chan []byte) <- output
	}
}

// startNATS sets JetStream up at its fastest for the job: a subject for each agent but
// one consumer for all, one connection for each side, and no wait for acknowledgements.
func startNATS(l *lab, syncInterval string) (*contender, error) {
	url, err := serveNATS(l, syncInterval)
	if err != nil {
		return nil, err
	}
	var sides [2]jetstream.JetStream
	for i := range sides {
		patience, cancel := context.WithTimeout(l.ctx, 10*time.Second)
		conn, err := client.Retry(patience, nil, func() (*nats.Conn, error) { return nats.Connect(url) })
		if cancel(); err != nil {
			return nil, err
		}
		l.cleanup(func() error {
			conn.Close()
			return nil
		})
		if sides[i], err = jetstream.New(conn); err != nil {
			return nil, err
		}
	}
	caller, worker, replies := sides[0], sides[1], new(answers)
	if err := consume(l, worker, "requests", jetstream.WorkQueuePolicy, jetstream.AckExplicitPolicy, func(msg jetstream.Msg) {
		go func() {
			if _, err := worker.PublishMsg(l.ctx, &nats.Msg{Subject: "replies.all", Header: msg.Headers(), Data: msg.Data()}); err == nil {
				_ = msg.Ack() // a lost one means a redelivery, which is harmless here
			}
		}()
	}); err != nil {
		return nil, err
	}
	err = consume(l, caller, "replies", jetstream.LimitsPolicy, jetstream.AckNonePolicy, func(msg jetstream.Msg) {
		replies.deliver(msg.Headers().Get("Call"), msg.Data())
	})
	return &contender{trip: func(ctx context.Context, agent int, input []byte) ([]byte, error) {
		return replies.await(ctx, func(id string) error {
			_, err := caller.PublishMsg(ctx, &nats.Msg{Subject: fmt.Sprint("requests.", agent), Header: nats.Header{"Call": {id}}, Data: input})
			return err
		})
	}}, err
}

func consume(l *lab, js jetstream.JetStream, name string, retention jetstream.RetentionPolicy, acks jetstream.AckPolicy, handle jetstream.MessageHandler) error {
	stream, err := js.CreateStream(l.ctx, jetstream.StreamConfig{Name: name, Subjects: []string{name + ".*"}, Retention: retention, Storage: jetstream.FileStorage})
	if err != nil {
		return err
	}
	consumer, err := stream.CreateConsumer(l.ctx, jetstream.ConsumerConfig{Durable: name, AckPolicy: acks, MemoryStorage: acks == jetstream.AckNonePolicy})
	if err == nil {
		_, err = consumer.Consume(handle)
	}
	return err
}

func serveNATS(l *lab, syncInterval string) (string, error) {
	binary, err := exec.Command("go", "tool", "-n", "nats-server").Output()
	if err != nil {
		return "", fmt.Errorf("build nats-server: %w", err)
	}
	port, err := testenv.FreePort()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(l.dir, "nats-"+syncInterval)
	config := fmt.Sprintf("listen: \"127.0.0.1:%d\"\njetstream { store_dir: %q, sync_interval: %q }\n", port, dir, syncInterval)
	if err := os.WriteFile(dir+".conf", []byte(config), 0o600); err != nil {
		return "", err
	}
	cmd := exec.Command(strings.TrimSpace(string(binary)), "-c", dir+".conf")
	cmd.Env = append(os.Environ(), "GOGC=400") // it has no heap floor, and this serves it as well
	return fmt.Sprint("nats://127.0.0.1:", port), l.start(cmd)
}
