package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// NodeName is the DNS name that a certificate needs, with the usage "server
// authentication", to be a node's. Clients check that, and not the node's address.
const NodeName = "node.pyhost.internal"

// The files of a directory of credentials.
const authorityFile, certificateFile, keyFile = "ca.pem", "cert.pem", "key.pem"

// Credentials say who a node or a client is, and whom it trusts, also towards etcd.
// Any goroutine may read them.
type Credentials struct {
	Certificate tls.Certificate
	// Authority is trusted alone. Whoever has a certificate from it may call the nodes.
	Authority *x509.CertPool
}

// LoadCredentials reads ca.pem, cert.pem and key.pem from a directory, such as the
// "node" or "client" of [WriteCertificates]. Any goroutine may call it.
func LoadCredentials(dir string) (Credentials, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, certificateFile), filepath.Join(dir, keyFile))
	var trusted []byte
	if err == nil {
		trusted, err = os.ReadFile(filepath.Join(dir, authorityFile))
	}
	authority := x509.NewCertPool()
	if err == nil && !authority.AppendCertsFromPEM(trusted) {
		err = errors.New(authorityFile + " has no certificate")
	}
	if _, noRole := os.Stat(filepath.Join(dir, "node", certificateFile)); errors.Is(err, fs.ErrNotExist) && noRole == nil {
		err = fmt.Errorf(`%w; name the "node" or "client" directory in it`, err)
	}
	if err != nil {
		return Credentials{}, fmt.Errorf("pyhost: loading credentials from %s: %w", dir, err)
	}
	return Credentials{certificate, authority}, nil
}

// check finds now what the other side would refuse. name is NodeName for a node.
func (c Credentials) check(name string, usage x509.ExtKeyUsage) error {
	if c.Authority == nil || len(c.Certificate.Certificate) == 0 {
		return errors.New("pyhost: a cluster needs Credentials, on loopback too; make them with `pyhost certs`")
	}
	options := x509.VerifyOptions{DNSName: name, Roots: c.Authority, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	chain := make([]*x509.Certificate, len(c.Certificate.Certificate))
	for i, der := range c.Certificate.Certificate {
		var err error
		if chain[i], err = x509.ParseCertificate(der); err != nil {
			return fmt.Errorf("pyhost: the Credentials' certificate: %w", err)
		}
		options.Intermediates.AddCert(chain[i])
	}
	if _, err := chain[0].Verify(options); err != nil {
		role := "client"
		if name != "" {
			role = "node"
		}
		return fmt.Errorf("pyhost: the certificate of %q will not do for a %s: %w", chain[0].Subject.CommonName, role, err)
	}
	return nil
}

// config is for either side. An empty server is known by the host that is dialled.
func (c Credentials) config(server string) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{c.Certificate}, RootCAs: c.Authority, ServerName: server,
		ClientCAs: c.Authority, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
	}
}
