package auth

import (
	"strings"
	"testing"
)

func TestAHashHasTheFullCostAndOutlastsAChangeOfIt(t *testing.T) {
	stored := HashPassword("correct horse")
	if !strings.HasPrefix(stored, "$argon2id$v=19$m=19456,t=2,p=1$") {
		t.Errorf("the hash is %s, want OWASP's cost", stored)
	}
	older := hashPassword("correct horse", Random(16), 64, 1)
	if !CheckPassword("correct horse", older) || CheckPassword("wrong horse", older) || CheckPassword("", "") {
		t.Error("a hash of another cost does not tell the right password from a wrong one")
	}
}
