package identity_test

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/signed"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/internal/proof/envelope"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

type object = map[string]any

// ask calls IdentyClaw's API, and expects a status.
func ask(w *World, status int, jwt, request string, body object) (answer object) {
	w.T.Helper()
	got := w.HTTP(jwt, strings.Replace(request, " ", " /identyclaw", 1), string(wire.MustMarshal(body)))
	OK(w.T, json.Unmarshal([]byte(got.Body), &answer))
	if got.Status != status || answer["requestId"] == nil {
		w.T.Fatalf("%s answered %d %s, want %d and a requestId", request, got.Status, got.Body, status)
	}
	return answer
}

// login does what IdentyClaw's own client does.
func (k keyed) login(field, identifier string) object {
	now := ask(k.w, 200, "", "GET /api/login/timestamp", nil)
	return object{field: identifier, "timestamp": now["timestamp"], "base64url_signature": signed.Sign(k.signer.Key, []byte(identifier+now["timestamp_iso"].(string)))}
}

func (k keyed) session() string {
	return ask(k.w, 200, "", "POST /api/login", k.login("accountid", hex.EncodeToString(signed.Public(k.signer.Key))))["jwt_token"].(string)
}

func TestLoginIsGoodOnceAndOnlyForThatAPI(t *testing.T) {
	Each(t, func(t *testing.T, w *World) {
		ada, bob := partners(w)
		login := ada.login("roditid", ada.signer.TokenID)
		jwt := ask(w, 200, "", "POST /api/login", login)["jwt_token"].(string)
		Equal(t, ask(w, 200, jwt, "GET /api/me/identity", nil)["tokenId"], any(ada.signer.TokenID))
		Equal(t, ask(w, 401, "", "POST /api/login", login)["error"].(object)["code"], "UNAUTHORIZED")
		ask(w, 401, "", "POST /api/login", bob.login("roditid", ada.signer.TokenID))
		ask(w, 400, "", "POST /api/login", nil)
		ask(w, 401, "", "GET /api/holanonce16ts", nil)
		ask(w, 404, jwt, "GET /api/game/tasks", nil)
		Equal(t, w.HTTP(jwt, "GET /v1/me", "").Status, 401)

		late := bob.login("roditid", bob.signer.TokenID)
		w.Clock.Advance(time.Hour)
		ask(w, 401, "", "POST /api/login", late)
		ask(w, 401, jwt, "GET /api/me/identity", nil)

		jwt = ada.session()
		OK(t, ada.Owner.RetireIdentity(t.Context(), ada.ID))
		ask(w, 401, jwt, "GET /api/me/identity", nil)
	})
}

func TestVerifyNamesEachFaultOfALine(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := partners(w)
	adas, bobs := ada.session(), bob.session()
	hola := func(s envelope.Signer, to string) string {
		nonce := ask(w, 200, adas, "GET /api/holanonce16ts", nil)
		return s.Line(to, Must(time.Parse(time.RFC3339, nonce["timestamp"].(string)))(t), nonce["noncetsHex"].(string))
	}
	verify := func(jwt string, body object, reasons ...any) object {
		t.Helper()
		answer := ask(w, 200, jwt, "POST /api/identity/verify", body)
		Equal(t, []any{answer["verified"], answer["failureReasons"]}, []any{reasons == nil, append([]any{}, reasons...)})
		return answer
	}
	line := hola(ada.signer, bob.signer.TokenID)
	Contains(t, string(wire.MustMarshal(verify(adas, object{"hola": line})["warnings"])), "RECIPIENT_MISMATCH")
	answer := verify(bobs, object{"hola": line})
	Equal(t, []any{answer["peerTokenId"], answer["warnings"]}, []any{ada.signer.TokenID, []any{}})
	verify(bobs, object{"hola": strings.ToLower(line)}, "nonce_replay")

	line = hola(ada.signer, "MUNDO")
	verify(bobs, object{"hola": line[:len(line)-1] + "I"}, "checksum_invalid")
	verify(bobs, object{"hola": hola(envelope.Signer{Key: newKey(), TokenID: ada.signer.TokenID}, "MUNDO")}, "signature_invalid")
	verify(bobs, object{"hola": hola(envelope.Signer{Key: newKey(), TokenID: "bkbvehbdcrgm"}, "MUNDO")}, "token_missing", "public_key_unavailable")
	ask(w, 400, bobs, "POST /api/identity/verify", object{"hola": "HOLA/MUNDO"})
	w.Clock.Advance(10 * time.Second)
	verify(bobs, object{"hola": line, "constraints": object{"maxAgeMs": 5000}}, "timestamp_stale_or_future")
	w.Clock.Advance(300 * time.Second)
	verify(bobs, object{"hola": line, "constraints": object{"maxAgeMs": 1e18}}, "timestamp_stale_or_future")

	sub, record := ada.subagent("sub-1")
	answer = verify(bobs, object{"hola": hola(sub.signer, "MUNDO")})
	Equal(t, []any{answer["isSubagentFormat"], answer["delegateId"], answer["issuerTokenId"]}, []any{true, "sub-1", ada.signer.TokenID})
	authorized := func(name string) []any {
		answer := ask(w, 200, bobs, "POST /api/isauthorizedsigner", object{
			"tokenId": ada.signer.TokenID, "base64HashOrDelegateSignerId": name, "unixTimestamp": record.SignedAt, "publicKey": record.PublicKey, "signature": record.Signature,
		})
		return append([]any{answer["authorized"]}, answer["failureReasons"].([]any)...)
	}
	Equal(t, authorized("sub-1"), []any{true})
	Equal(t, authorized("sub-2"), []any{false, "signature_invalid"})
	Must(ada.RevokeSubagent(t.Context(), ada.ID, Must(ada.Delegate(t.Context(), ada.ID, record))(t).ID))(t)
	Equal(t, authorized("sub-1"), []any{false, "delegation_revoked"})

	line = hola(ada.signer, "MUNDO")
	OK(t, ada.Owner.RetireIdentity(t.Context(), ada.ID))
	verify(bobs, object{"hola": line}, "token_expired")
}

func TestDirectoryShowsOnlyWhatMayBeSeen(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := partners(w)
	eve := withKey(w, w.NewAgent("eve"))
	Must(ada.Owner.UpdateAgent(t.Context(), ada.ID, api.AgentEdit{Visibility: new(api.Private)}))(t)
	Must(ada.Owner.UpdateIdentity(t.Context(), ada.ID, api.IdentityEdit{ContactURI: new("mailto:ada@example.com")}))(t)

	full := "GET /api/identity/token/" + ada.signer.TokenID + "/full"
	Equal(t, ask(w, 200, bob.session(), full, nil)["contactUri"], "mailto:ada@example.com")
	ask(w, 404, eve.session(), full, nil)

	first := ask(w, 200, "", "GET /api/agents?limit=1", nil)
	second := ask(w, 200, "", "GET /api/agents?limit=1&cursor="+first["nextCursor"].(string), nil)
	Equal(t, second["nextCursor"], nil)
	Contains(t, string(wire.MustMarshal([]any{first["agents"], second["agents"]})), bob.signer.TokenID, eve.signer.TokenID)
}
