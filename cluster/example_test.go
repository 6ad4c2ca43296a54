package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

const shop = `
cart = []
def price(n): return 3 * n
def add_to_cart(item):
    cart.append(item)
    return len(cart)
`

// rt is a pyhost.Runtime, and certs a directory from WriteCertificates.
func Example() {
	ctx := context.Background()
	interpreter := pyhost.InterpreterConfig{Setup: shop}
	local, err := rt.NewPool(ctx, pyhost.PoolConfig{Size: 2, Interpreter: interpreter})
	if err != nil {
		log.Panic(err)
	}
	defer local.Close(ctx)

	nodeCredentials, err := cluster.LoadCredentials(filepath.Join(certs, "node"))
	if err != nil {
		log.Panic(err)
	}
	node, err := cluster.Serve(ctx, cluster.NodeConfig{
		Credentials: nodeCredentials,
		Pools:       map[string]cluster.Service{"shop": {Pool: local, Expose: []string{"price", "add_to_cart"}}},
	})
	if err != nil {
		log.Panic(err)
	}
	defer node.Close(ctx)
	addresses := []string{node.Addr()}

	credentials, err := cluster.LoadCredentials(filepath.Join(certs, "client"))
	if err != nil {
		log.Panic(err)
	}
	client, err := cluster.Connect(ctx, cluster.ClientConfig{Credentials: credentials, Nodes: addresses})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close(ctx)
	pool := client.Pool("shop")
	n, err := pyhost.Call[int](ctx, pool, "price", 14)
	fmt.Println(n, err)

	cart, err := pool.Key("alice").Pin(ctx)
	if err != nil {
		log.Panic(err)
	}
	if err := local.Reload(ctx, interpreter); err != nil {
		log.Panic(err)
	}
	_, err = pyhost.Call[int](ctx, cart, "add_to_cart", "tea")
	if errors.Is(err, cluster.ErrStateLost) {
		fmt.Println("pin the key again, and refill the cart")
	}
	// Output:
	// 42 <nil>
	// pin the key again, and refill the cart
}
