package shop

import (
	"fmt"
	"math/big"

	"github.com/invopop/jsonschema"
)

// yuan is an amount of money. It counts whole fen and reads and writes as a decimal number of yuan,
// such as 37.25, because people and small models both slip when asked for minor units.
type yuan int64

// JSONSchema says what a tool accepts as an amount.
func (yuan) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "number", ExclusiveMinimum: "0", MultipleOf: "0.01"}
}

func (y yuan) String() string { return big.NewRat(int64(y), 100).FloatString(2) }

func (y yuan) MarshalJSON() ([]byte, error) { return []byte(y.String()), nil }

func (y *yuan) UnmarshalJSON(text []byte) error {
	fen, ok := new(big.Rat).SetString(string(text))
	if !ok || !fen.Mul(fen, big.NewRat(100, 1)).IsInt() || !fen.Num().IsInt64() {
		return fmt.Errorf("%s is not an amount in yuan with at most two decimals", text)
	}
	*y = yuan(fen.Num().Int64())
	return nil
}
