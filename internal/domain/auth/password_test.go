package auth

import (
	"strings"
	"testing"
)

func TestAHashHasTheFullCostAndOutlastsAChangeOfIt(t *testing.T) {
	stored, err := HashPassword(t.Context(), "correct horse")
	if err != nil || !strings.HasPrefix(stored, "$argon2id$v=19$m=19456,t=2,p=1$") {
		t.Errorf("the hash is %s, want OWASP's cost", stored)
	}
	older := hashPassword("correct horse", Random(16), 64, 1)
	matches := func(password, stored string) bool {
		right, err := CheckPassword(t.Context(), password, stored)
		return right && err == nil
	}
	if !matches("correct horse", older) || matches("wrong horse", older) || matches("", "") {
		t.Error("a hash of another cost does not tell the right password from a wrong one")
	}
}
