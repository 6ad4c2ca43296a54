package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"
)

const certificateYears = 2

// WriteCertificates makes a new authority, and from it three directories of
// credentials in dir: "node", "client" and "etcd". etcd's are for loopback and for
// etcdHosts. They last two years. The authority's key is not kept, so nobody can
// make more. It overwrites nothing, and any goroutine may call it.
func WriteCertificates(dir string, etcdHosts ...string) error {
	both := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	etcd := &x509.Certificate{ExtKeyUsage: both}
	for _, host := range append([]string{"localhost", "127.0.0.1", "::1"}, etcdHosts...) {
		if ip := net.ParseIP(host); ip != nil {
			etcd.IPAddresses = append(etcd.IPAddresses, ip)
		} else if plainName.MatchString(host) {
			etcd.DNSNames = append(etcd.DNSNames, host)
		} else {
			return fmt.Errorf("pyhost: %q is no host name or IP address", host)
		}
	}
	roles := map[string]*x509.Certificate{
		"node":   {ExtKeyUsage: both, DNSNames: []string{NodeName}}, // it is etcd's client
		"client": {ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}},
		"etcd":   etcd,
	}
	for role := range roles {
		if _, err := os.Lstat(filepath.Join(dir, role)); err == nil {
			return fmt.Errorf("pyhost: will not overwrite %s: %w", filepath.Join(dir, role), fs.ErrExist)
		}
	}
	if err := writeRoles(dir, roles); err != nil {
		return fmt.Errorf("pyhost: writing certificates: %w", err)
	}
	return nil
}

func writeRoles(dir string, roles map[string]*x509.Certificate) error {
	authority, err := issue("authority", &x509.Certificate{IsCA: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	if err != nil {
		return err
	}
	for role, template := range roles {
		template.KeyUsage = x509.KeyUsageDigitalSignature
		holder, err := issue(role, template, authority)
		if err != nil {
			return err
		}
		if err := holder.write(filepath.Join(dir, role), authority); err != nil {
			return err
		}
	}
	return nil
}

type identity struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue has the certificate sign itself if by is nil.
func issue(role string, template *x509.Certificate, by *identity) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	const clockSkew = time.Hour
	template.Subject, template.BasicConstraintsValid = pkix.Name{CommonName: "pyhost-" + role}, true
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSkew), time.Now().AddDate(certificateYears, 0, 0)
	if by == nil {
		by = &identity{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, by.certificate, key.Public(), by.key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &identity{certificate, key}, err
}

func (id *identity) write(dir string, authority *identity) error {
	key, err := x509.MarshalPKCS8PrivateKey(id.key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	save := func(name, kind string, der []byte) error {
		return os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	return errors.Join(save(authorityFile, "CERTIFICATE", authority.certificate.Raw),
		save(certificateFile, "CERTIFICATE", id.certificate.Raw), save(keyFile, "PRIVATE KEY", key))
}
