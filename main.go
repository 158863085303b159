// Countersign serves a chat in which a language model works through tools, and risky calls wait for a person.
package main

import (
	"github.com/countersign-dev/countersign/examples/shop"
	"github.com/countersign-dev/countersign/examples/shop/demo"
	"github.com/countersign-dev/countersign/server/cli"
)

func main() {
	cli.Main(cli.Program{Demo: demo.Shop(shop.Options{})})
}
