package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost/cluster"
)

func newCertsCommand() *cobra.Command {
	var etcdHosts []string
	cmd := &cobra.Command{
		Use:   "certs DIR",
		Short: "Make the certificates that a cluster needs",
		Long: `Make a new authority, and three directories of credentials from it:

  DIR/node     for every node, at any address
  DIR/client   for every client; it cannot act as a node
  DIR/etcd     for etcd, on loopback and at each --etcd-host

Each has ca.pem, cert.pem and key.pem. Copy to a machine only the one that it
needs. They last two years. The authority's key is not kept, and nothing is
overwritten.`,
		Example: `  pyhost certs certs
  pyhost certs certs --etcd-host etcd.example.com --etcd-host 10.0.0.5`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cluster.WriteCertificates(args[0], etcdHosts...); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote node, client and etcd in %s\n", args[0])
			return err
		},
	}
	cmd.Flags().StringSliceVar(&etcdHosts, "etcd-host", nil, "a `HOST` name or IP address at which etcd is reached; may be repeated")
	return cmd
}
