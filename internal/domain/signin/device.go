package signin

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/domain/txn"
	"github.com/parley-relay/parley/store"
)

// PollInterval is how long a device waits between two polls.
const PollInterval = 5 * time.Second

// MaxPairings bounds the devices that wait for an owner, across the relay.
const MaxPairings = 1000

const (
	devicePrefix = "pd_"
	// No vowels, so that no code is a word, and nothing that is misread as a digit. Eight give 34 bits.
	userCodeLetters = "BCDFGHJKLMNPQRSTVWXZ"
)

var (
	pairingDenied = store.NewAction("connection.deny")
	userCodeForm  = regexp.MustCompile(`^[` + userCodeLetters + `]{8}$`)
)

func newUserCode() string {
	var code []byte
	for len(code) < 8 {
		if n := int(auth.Random(1)[0] % 32); n < len(userCodeLetters) {
			code = append(code, userCodeLetters[n])
		}
	}
	return string(code[:4]) + "-" + string(code[4:])
}

// UserCode returns a code as it is printed, however it was typed, or "" if it cannot be one.
func UserCode(typed string) string {
	code := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(typed, "-", " ")), ""))
	if !userCodeForm.MatchString(code) {
		return ""
	}
	return code[:4] + "-" + code[4:]
}

// PairingURL is where an owner answers the device that shows the code.
func (s *Service) PairingURL(userCode string) string {
	return s.reg.PublicURL + "/device?user_code=" + userCode
}

// Pair begins the sign-in of a device, which asked from an address.
func (s *Service) Pair(ctx context.Context, req api.PairingRequest, address string) (api.Pairing, error) {
	signIn, err := s.draftPairing(req)
	if err != nil {
		return api.Pairing{}, err
	}
	deviceCode := auth.NewSecret(devicePrefix)
	signIn.Hash, signIn.Origin = auth.Hash(deviceCode), address
	// Counting is too slow for an update, whose commit calls share. The bound can be passed by a few.
	waiting, err := store.Read(ctx, s.reg.DB, func(r store.Reader) (int, error) {
		return len(store.UndecidedSignIns.Scan(r, "undecided", store.Range{Limit: MaxPairings})), nil
	})
	if waiting >= MaxPairings {
		err = api.Errorf(api.RateLimited, "%d devices are waiting to be paired, which is the limit", MaxPairings).
			WithHint("try again later, or use an agent key").RetryIn(time.Minute)
	}
	if err != nil {
		return api.Pairing{}, err
	}
	return store.Write(ctx, s.reg.DB, store.SigningIn, func(tx store.Tx) (api.Pairing, error) {
		var userCode string
		for taken := true; taken; _, taken = store.SignInsByUserCode.One(tx, signIn.UserCodeHash) {
			userCode = newUserCode()
			signIn.UserCodeHash = auth.Hash(userCode)
		}
		store.SignIns.Put(tx, signIn)
		return api.Pairing{
			DeviceCode: deviceCode, UserCode: userCode, URI: s.reg.PublicURL + "/device", URIComplete: s.PairingURL(userCode),
			URIOfQR:   s.reg.PublicURL + "/oauth/device_qr?user_code=" + userCode,
			ExpiresIn: int(codeLife.Seconds()), Interval: int(PollInterval.Seconds()),
		}, nil
	})
}

// draftPairing takes any client_id, or none: it proves nothing here, and ChakraMCP's clients make theirs up.
func (s *Service) draftPairing(req api.PairingRequest) (store.SignIn, error) {
	hints := req.AgentHints
	hints.Persona, hints.DisplayName = plainName(hints.Persona), plainName(hints.DisplayName)
	known, _ := s.knownClient(req.ClientID)
	signIn := store.SignIn{
		ClientName: cmp.Or(hints.Persona, known.name, hints.DisplayName, "a device"),
		AsUser:     asksAsUser(req.Scope), Hints: hints, ExpiresAt: s.reg.Clock.Now().Add(codeLife),
	}
	if req.ClientID != "" {
		signIn.ClientHash = auth.Hash(req.ClientID)
	}
	var err error
	signIn.Endpoint, err = s.Endpoint(req.Resource)
	return signIn, cmp.Or(err,
		txn.CheckText("agent_slug_hint", hints.Slug, 32),
		txn.CheckText("agent_description_hint", hints.Description, 500),
		txn.CheckChoice("agent_visibility_hint", hints.Visibility, api.Private, api.InOrg, api.Network))
}

// undecided finds the device that shows a code. Doors count its NotFound as a wrong guess.
func undecided(v *txn.Viewer, userCode string) (store.SignIn, error) {
	signIn, found := store.SignInsByUserCode.One(v, auth.Hash(UserCode(userCode)))
	switch {
	case v.Actor.AgentID != "":
		return signIn, v.Actor.RequireOwner()
	case !found:
		return signIn, api.Errorf(api.NotFound, "no device is waiting with that code").WithHint("check it against the one that the device shows")
	case signIn.DecidedBy != "":
		return signIn, api.Errorf(api.Conflict, "that code has already been answered")
	case store.Passed(signIn.ExpiresAt, v.Now):
		return signIn, api.Errorf(api.Conflict, "that code has expired").WithHint("start again on the device")
	}
	return signIn, nil
}

func (s *Service) findPairing(ctx context.Context, actor txn.Actor, userCode string) (store.SignIn, error) {
	return s.reg.Read(ctx, actor, func(v *txn.Viewer) (store.SignIn, error) { return undecided(v, userCode) })
}

// ReviewPairing shows an owner what the device with a code asks for.
func (s *Service) ReviewPairing(ctx context.Context, actor txn.Actor, userCode string) (Ask, error) {
	signIn, err := s.findPairing(ctx, actor, userCode)
	return Ask{ClientName: signIn.ClientName, Origin: signIn.Origin, Endpoint: signIn.Endpoint, AsUser: signIn.AsUser, Hints: signIn.Hints}, err
}

// ApprovePairing lets a device's next poll get its credential.
func (s *Service) ApprovePairing(ctx context.Context, actor txn.Actor, decision api.PairingDecision) (api.Paired, error) {
	signIn, err := s.findPairing(ctx, actor, decision.UserCode)
	if err != nil {
		return api.Paired{}, err
	}
	if signIn.AsUser && decision.Manage && decision.SignInChoice != (api.SignInChoice{Manage: true}) {
		return api.Paired{}, api.Errorf(api.InvalidRequest, "this sign-in asks for all that you can do, and cannot be confined to an agent or an account").
			WithHint("deny it, and have the device ask to act as an agent")
	}
	agent, err := s.applyChoice(ctx, actor, &signIn, decision.SignInChoice)
	if err != nil {
		return api.Paired{}, err
	}
	return s.reg.Write(ctx, actor, store.SigningIn, func(e *txn.Editor) (api.Paired, error) {
		if _, err := undecided(e.Viewer, decision.UserCode); err != nil {
			return api.Paired{}, err
		}
		store.SignIns.Put(e.Tx, signIn)
		return api.Paired{Status: "approved", AgentID: agent.ID, AgentSlug: agent.Slug, AccountSlug: agent.AccountSlug}, nil
	})
}

// DenyPairing turns a device away.
func (s *Service) DenyPairing(ctx context.Context, actor txn.Actor, userCode string) error {
	return s.reg.Do(ctx, actor, store.SigningIn, func(e *txn.Editor) error {
		signIn, err := undecided(e.Viewer, userCode)
		if err != nil {
			return err
		}
		signIn.DecidedBy, signIn.Denied = actor.CredentialID, true
		store.SignIns.Put(e.Tx, signIn)
		e.Log(store.AuditEntry{
			Action: pairingDenied, Account: cmp.Or(actor.AccountID, store.Users.Ref(e, actor.UserID).AccountID),
			Summary: "turned away " + signIn.ClientName + ", which asked from " + signIn.Origin,
		})
		return nil
	})
}
