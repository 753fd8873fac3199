package token

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
)

const (
	minSecretBytes = 32
	minRSABits     = 2048
	maxKeyBytes    = 64 << 10
)

// A key checks the signatures of one algorithm.
type key struct {
	method jwt.SigningMethod
	// material is the secret's bytes or the public key, as method takes it.
	material any
}

func readKeyFile(path string) ([]byte, error) {
	// The file is read for every request, so it must not be something that blocks or never ends.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxKeyBytes {
		return nil, fmt.Errorf("%s must be a regular file of at most %d bytes", path, maxKeyBytes)
	}
	return os.ReadFile(path)
}

// parseKey reads a key file's content. No error quotes it.
func parseKey(content []byte) (key, error) {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if bytes.Contains(content, []byte("-----BEGIN")) || bytes.Contains(content, []byte("-----END")) {
		return parsePEM(content)
	}
	secret := content
	if line, ended := bytes.CutSuffix(content, []byte("\n")); ended {
		secret = bytes.TrimSuffix(line, []byte("\r"))
	}
	switch {
	case len(secret) == 0:
		return key{}, fmt.Errorf("the file is empty: the secret has 0 bytes, and needs at least %d", minSecretBytes)
	case len(secret) < minSecretBytes:
		return key{}, fmt.Errorf("the secret has %d bytes, and needs at least %d", len(secret), minSecretBytes)
	case len(bytes.Trim(secret, "\x00 \t\r\n")) == 0:
		return key{}, errors.New("the secret is blank")
	case isUTF16(content):
		return key{}, errors.New("the file is in UTF-16; save it as UTF-8")
	case isOtherKeyFormat(content):
		return key{}, errors.New("the file has a key in DER, OpenSSH or JWK form; give the public key as PEM")
	case utf8.Valid(secret) && len(bytes.TrimRight(secret, " \t\r\n")) < len(secret):
		// Whoever signs tokens with the same text may or may not count that in.
		return key{}, errors.New("the secret ends in white space or a blank line; remove it")
	}
	return key{jwt.SigningMethodHS256, secret}, nil
}

// isUTF16 reports whether every other byte is zero, as in ASCII text that was saved as UTF-16.
func isUTF16(content []byte) bool {
	return bytes.Count(content, []byte{0}) >= len(content)/2-1
}

// isOtherKeyFormat spots a public key that is not PEM. Taken for a secret, it would let anyone who knows it sign tokens.
func isOtherKeyFormat(content []byte) bool {
	_, notPKIX := x509.ParsePKIXPublicKey(content)
	_, notPKCS1 := x509.ParsePKCS1PublicKey(content)
	_, notCertificate := x509.ParseCertificate(content)
	return notPKIX == nil || notPKCS1 == nil || notCertificate == nil ||
		bytes.HasPrefix(content, []byte("ssh-")) || bytes.HasPrefix(content, []byte("ecdsa-sha2-")) ||
		json.Valid(content) && bytes.Contains(content, []byte(`"kty"`))
}

func parsePEM(content []byte) (key, error) {
	block, rest := pem.Decode(bytes.TrimSpace(content))
	if block == nil {
		return key{}, errors.New("the PEM block is damaged or cut short")
	}
	if second, _ := pem.Decode(rest); second != nil {
		return key{}, errors.New("the file has more than one PEM block; give one public key")
	}
	var public any
	var err error
	switch block.Type {
	case "PUBLIC KEY":
		public, err = x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		public, err = x509.ParsePKCS1PublicKey(block.Bytes)
	default:
		return key{}, fmt.Errorf("the PEM block is a %.30q; give a PUBLIC KEY", block.Type)
	}
	if err != nil {
		return key{}, errors.New("the PEM block holds no valid public key")
	}
	method, err := methodFor(public)
	return key{method, public}, err
}

func methodFor(public any) (jwt.SigningMethod, error) {
	switch public := public.(type) {
	case *rsa.PublicKey:
		if bits := public.N.BitLen(); bits < minRSABits {
			return nil, fmt.Errorf("the RSA key has %d bits, and needs at least %d", bits, minRSABits)
		}
		return jwt.SigningMethodRS256, nil
	case *ecdsa.PublicKey:
		for _, method := range []*jwt.SigningMethodECDSA{jwt.SigningMethodES256, jwt.SigningMethodES384, jwt.SigningMethodES512} {
			if method.CurveBits == public.Params().BitSize {
				return method, nil
			}
		}
	case ed25519.PublicKey:
		return jwt.SigningMethodEdDSA, nil
	}
	return nil, errors.New("the key must be RSA, ECDSA (P-256, P-384 or P-521) or Ed25519")
}
