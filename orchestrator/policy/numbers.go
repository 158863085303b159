package policy

import (
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A rule must judge the very number that the tool will get, and CEL has only int64 and double.
// So a double here stands for its shortest decimal, which makes 0.1 exact and keeps every
// comparison true. Any other number is an error value, which fails only a condition that reads it.

// inexact leaves the number out of its message, as it may be a secret.
func inexact() ref.Val {
	return types.NewErr("a number is too large or has too many digits to compare exactly")
}

// withExactNumbers copies arguments, with each number as a CEL value.
func withExactNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[name] = withExactNumbers(member)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = withExactNumbers(item)
		}
		return list
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return types.Int(whole)
		}
		return fromRational(parseDecimal(string(v)))
	}
	return value
}

// decimalSyntax keeps out what big.Rat would also read, and exponents that would take it long.
var decimalSyntax = regexp.MustCompile(`^[+-]?\d{1,40}(\.\d{1,40})?([eE][+-]?0*\d{1,3})?$`)

func parseDecimal(text string) *big.Rat {
	if !decimalSyntax.MatchString(text) {
		return nil
	}
	exact, _ := new(big.Rat).SetString(text)
	return exact
}

// rational returns the value of a finite number, and nil for anything else.
func rational(value ref.Val) *big.Rat {
	switch v := value.(type) {
	case types.Int:
		return new(big.Rat).SetInt64(int64(v))
	case types.Uint:
		return new(big.Rat).SetUint64(uint64(v))
	case types.Double:
		return parseDecimal(strconv.FormatFloat(float64(v), 'e', -1, 64))
	}
	return nil
}

// fromRational goes by value alone, so 1000, 1000.0 and 1e3 are judged alike.
func fromRational(exact *big.Rat) ref.Val {
	if exact != nil && exact.IsInt() && exact.Num().IsInt64() {
		return types.Int(exact.Num().Int64())
	}
	return exactDouble(exact)
}

func exactDouble(exact *big.Rat) ref.Val {
	if exact == nil {
		return inexact()
	}
	double, _ := exact.Float64()
	// CEL compares an int with a double by rounding the int, which is harmless only below 2^53.
	if math.Abs(double) >= 1<<53 || rational(types.Double(double)).Cmp(exact) != 0 {
		return inexact()
	}
	return types.Double(double)
}

// exactNumbers replaces the CEL operations that would round a number or pass over an unusable one.
// Standard arithmetic also refuses to mix ints with doubles, and JSON does not tell them apart.
func exactNumbers() []cel.EnvOption {
	anyType := cel.TypeParamType("T")
	return []cel.EnvOption{
		cel.Function("@usable", cel.Overload("usable", []*cel.Type{anyType}, anyType, cel.UnaryBinding(usable))),
		cel.Function("@double", cel.Overload("exact_double", []*cel.Type{cel.DynType}, cel.DoubleType, cel.UnaryBinding(toDouble))),
		cel.Macros(redirect("double", 1, "@double"), equality(operators.Equals), equality(operators.NotEquals)),
		arithmetic(operators.Add, (*big.Rat).Add, traits.Adder.Add),
		arithmetic(operators.Subtract, (*big.Rat).Sub, traits.Subtractor.Subtract),
		arithmetic(operators.Multiply, (*big.Rat).Mul, traits.Multiplier.Multiply),
		arithmetic(operators.Divide, quotient, traits.Divider.Divide),
	}
}

func redirect(from string, arity int, to string) cel.Macro {
	return cel.GlobalMacro(from, arity, func(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return f.NewCall(to, args...), nil
	})
}

// equality checks both sides first, because CEL takes an error inside a list or a map as equal to anything.
func equality(operator string) cel.Macro {
	return cel.GlobalMacro(operator, 2, func(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return f.NewCall(operator, f.NewCall("@usable", args[0]), f.NewCall("@usable", args[1])), nil
	})
}

func usable(value ref.Val) ref.Val {
	container, ok := value.(traits.Iterable)
	if !ok {
		return value
	}
	for each := container.Iterator(); each.HasNext() == types.True; {
		inner := each.Next()
		if object, ok := value.(traits.Mapper); ok {
			inner = object.Get(inner)
		}
		if inner = usable(inner); types.IsError(inner) {
			return inner
		}
	}
	return value
}

func toDouble(value ref.Val) ref.Val {
	exact := rational(value)
	if text, ok := value.(types.String); ok {
		exact = parseDecimal(string(text))
	}
	if exact == nil {
		return types.NewErr("double() was given something other than a decimal number")
	}
	return exactDouble(exact)
}

// arithmetic computes an operator exactly for numbers, and as usual for strings, lists and times.
func arithmetic[T any](operator string, exact func(z, x, y *big.Rat) *big.Rat, usual func(T, ref.Val) ref.Val) cel.EnvOption {
	name := "@exact" + operator
	compute := func(left, right ref.Val) ref.Val {
		x, y := rational(left), rational(right)
		switch operand, ok := left.(T); {
		case x != nil && y != nil && operator == operators.Divide && y.Sign() == 0:
			return types.NewErr("division by zero")
		case x != nil && y != nil:
			return fromRational(exact(new(big.Rat), x, y))
		case ok:
			return usual(operand, right)
		}
		return types.NoSuchOverloadErr()
	}
	return func(env *cel.Env) (*cel.Env, error) {
		env, err := cel.Macros(redirect(operator, 2, name))(env)
		if err != nil {
			return nil, err
		}
		return cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(compute)))(env)
	}
}

// quotient rounds to a double only when the decimals never end, as those of 1/3.
func quotient(z, x, y *big.Rat) *big.Rat {
	if _, ends := z.Quo(x, y).FloatPrec(); ends {
		return z
	}
	nearest, _ := z.Float64()
	return rational(types.Double(nearest))
}
