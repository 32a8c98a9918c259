package proofcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/proof/envelope"
)

// EnvelopeCommand returns `parley envelope`.
func EnvelopeCommand(a *kit.App) *cobra.Command {
	return kit.Group("envelope", "Sign a task, or check who signed one", buildEnvelopeCommand(a), verifyEnvelopeCommand(a), holaCommand(a))
}

func buildEnvelopeCommand(a *kit.App) *cobra.Command {
	var f SignerFlags
	var e envelope.Envelope
	var hints envelope.Hints
	var to, payload string
	var asText bool
	cmd := a.Action(kit.Doc("build [PAYLOAD]", "Sign a task as an IdentyClaw envelope",
		`parley envelope build '{"summary":"Book a table"}' --from hermes --to kitchen/recipes --text`,
		"parley envelope build @task.json --key researcher.key --to lncnsfsnskzr").
		More("PAYLOAD is JSON, or @file, or @- for stdin. The envelope is good for five minutes, and once."),
		func(ctx context.Context, c *client.Client, args []string) (err error) {
			e.Task.Payload, err = kit.JSONArgument("the payload", cmp.Or(args[0], payload, "{}"))
			if err != nil {
				return err
			}
			s, recipient, err := f.address(ctx, c, to)
			if err != nil {
				return err
			}
			e.To, e.Hints = &envelope.Party{TokenID: recipient}, api.OrNil(hints)
			e, err = s.Seal(e, time.Now())
			if err != nil {
				return kit.BadArgument("the envelope cannot be signed: %w", err)
			}
			if !asText && a.WantsJSON() {
				return kit.PrintJSON(e)
			}
			_, err = fmt.Print(e.Text())
			return err
		})
	flags := f.add(cmd, "from").Flags()
	flags.StringVar(&to, "to", "", "the receiver: an agent, a token id or a slot")
	flags.StringVar(&payload, "payload", "", "the same as PAYLOAD; {} by default")
	flags.StringVar(&e.Task.Type, "type", envelope.TaskRequest, "the type of the task; a reply is TASK_RESULT")
	flags.StringVar(&e.MessageID, "message-id", "", "a receiver accepts each id once; by default, a new UUID")
	flags.StringVar(&hints.ReplyVia, "reply-via", "", "the channel for the reply, such as a2a")
	flags.StringVar(&hints.SubjectPrefix, "subject-prefix", "", "how the reply's subject should begin")
	flags.BoolVar(&asText, "text", false, "print the fenced text, for a chat or an email, even into a pipe")
	kit.Require(cmd, "to")
	return cmd
}

func holaCommand(a *kit.App) *cobra.Command {
	var f SignerFlags
	var to string
	cmd := a.Action(kit.Doc("hola", "Sign a HOLA line, which proves an identity and carries no task", "parley envelope hola --from hermes"),
		func(ctx context.Context, c *client.Client, _ []string) error {
			s, recipient, err := f.address(ctx, c, to)
			if err != nil {
				return err
			}
			return kit.PrintJSON(map[string]string{"hola": s.Line(recipient, time.Now(), envelope.NewNonce())})
		})
	f.add(cmd, "from").Flags().StringVar(&to, "to", "MUNDO", "the receiver: an agent, a token id, a slot, or MUNDO for anyone")
	return cmd
}

func verifyEnvelopeCommand(a *kit.App) *cobra.Command {
	var req api.EnvelopeCheckRequest
	var path string
	var offline offlineGate
	cmd := kit.Local(kit.Doc("verify", "Run the receiver's gate on a message", "parley envelope verify --message-file message.txt --agent recipes",
		"parley envelope verify --message-file message.txt --signer bkbvehbdcrgm=did:key:z6Mk... --recipient lncnsfsnskzr").
		More("It prints {trusted, peerTokenId, taskPayload}, or the step that failed and then exits with 1.\n"+
			"A message passes only once. With --signer it needs no relay, but then knows nothing of\nreplays, retired keys or subagents."),
		func(ctx context.Context, _ []string) error {
			text, err := kit.TextArgument("--message-file", "@"+path)
			if err != nil {
				return err
			}
			var check api.EnvelopeCheck
			req.Message = string(text)
			if offline != (offlineGate{}) {
				check, err = offline.check(text, req.AllowUnbound)
			} else {
				check, err = checkOnRelay(ctx, a, req)
			}
			if err == nil {
				err = kit.PrintJSON(check)
			}
			if err == nil && !check.Trusted {
				return fmt.Errorf("the message is not trusted; it failed at the step %s: %s", check.Step, check.Reason)
			}
			return err
		})
	flags := cmd.Flags()
	flags.StringVar(&path, "message-file", "", "the message, as fenced text or JSON; - for stdin")
	flags.StringVar(&req.Agent, "agent", "", "your agent that received it; implied by an agent key, or if you have only one")
	flags.BoolVar(&req.AllowUnbound, "allow-unbound", false, "trust an envelope with no binding, because you know that it came straight from its signer")
	flags.StringVar(&offline.signer, "signer", "", "check with no relay, against this sender's `TOKEN_ID=DID`")
	flags.StringVar(&offline.recipient, "recipient", "", "with --signer, your own token id or slot")
	flags.StringVar(&offline.at, "at", "", "with --signer, judge an old message as at this `TIME`, such as its receipt's created_at")
	kit.Require(cmd, "message-file")
	cmd.MarkFlagsRequiredTogether("signer", "recipient")
	return cmd
}

func checkOnRelay(ctx context.Context, a *kit.App, req api.EnvelopeCheckRequest) (api.EnvelopeCheck, error) {
	c, err := a.Client()
	if err == nil {
		req.Agent, err = ownAgentID(ctx, c, req.Agent)
	}
	if err != nil {
		return api.EnvelopeCheck{}, err
	}
	return c.CheckEnvelope(ctx, req)
}

// offlineGate is what stands in for a relay. It has the token id beside the key, or the key's holder could claim any.
type offlineGate struct{ signer, recipient, at string }

func (g offlineGate) check(text []byte, allowUnbound bool) (api.EnvelopeCheck, error) {
	tokenID, did, _ := strings.Cut(g.signer, "=")
	key, badDID := signed.ParseDID(did)
	now, badTime := time.Parse(time.RFC3339, cmp.Or(g.at, envelope.Timestamp(time.Now())))
	switch {
	case badDID != nil || !envelope.IsTokenID(tokenID):
		return api.EnvelopeCheck{}, kit.BadArgument("--signer must be TOKEN_ID=DID, both as `parley identity show` prints them")
	case !envelope.IsTokenID(g.recipient):
		return api.EnvelopeCheck{}, kit.BadArgument("--recipient must be a token id or a slot, of 12 letters")
	case badTime != nil:
		return api.EnvelopeCheck{}, kit.BadArgument("--at must be a time such as 2030-01-31T09:00:00Z")
	}
	m := envelope.FromText(text)
	m.CheckSignatures(key)
	gate := envelope.Gate{Now: now, TokenID: g.recipient, AllowUnbound: allowUnbound}
	if !strings.EqualFold(m.Line.TokenID, tokenID) {
		gate.Sender = fmt.Errorf("the line is from %s, not from %s", m.Line.TokenID, tokenID)
	}
	if m.Line.DelegateID != "" {
		gate.Delegation = errors.New("a subagent signed, and only the relay knows whether its delegation is live")
	}
	return m.Result(m.Judge(gate)), nil
}
