package policy

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
)

// maxCost bounds one evaluation, in CEL's units: about one for each operation.
const maxCost = 500_000

// environment is built on first use, so a server without conditions does not pay for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append(exactNumbers(),
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		// Declared one by one, a misspelt member is found at start-up.
		cel.Variable("user.name", cel.StringType),
		cel.Variable("user.role", cel.StringType),
		cel.Variable("user.email", cel.StringType),
		cel.Variable("user.groups", cel.ListType(cel.StringType)),
		cel.Variable("tool.name", cel.StringType),
		cel.Variable("tool.level", cel.StringType),
		cel.Variable("tool.source", cel.StringType),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		ext.Strings(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)...)
})

func variablesOf(s Subject) map[string]any {
	return map[string]any{
		"args":      withExactNumbers(s.Arguments),
		"user.name": s.User.Name, "user.role": string(s.User.Role), "user.email": s.User.Email, "user.groups": s.User.Groups,
		"tool.name": s.Tool, "tool.level": string(s.Level), "tool.source": s.Source,
	}
}

// condition is a rule's compiled "when".
type condition struct{ program cel.Program }

func compileCondition(text string) (*condition, *RuleError) {
	const remedy = `write a CEL condition such as "args.amount > 1000", over args, user.name, user.role, user.email, user.groups, tool.name, tool.level and tool.source`
	env, err := environment()
	if err != nil {
		return nil, mistake("when", err.Error(), "report this as a bug")
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		problem := strings.TrimSuffix(first.Message, " (in container '')")
		return nil, mistake("when", fmt.Sprintf("%s at column %d", problem, max(first.Location.Column(), 0)+1), remedy)
	}
	if kind := checked.OutputType().Kind(); kind != types.BoolKind && kind != types.DynKind {
		return nil, mistake("when", fmt.Sprintf("it gives a %s, not true or false", checked.OutputType()), remedy)
	}
	if literal := roundedLiteral(checked.NativeRep(), text); literal != "" {
		return nil, mistake("when", literal+" cannot be compared exactly as a double", "use fewer digits, or a whole number with no point or exponent")
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost))
	if err != nil {
		return nil, mistake("when", err.Error(), remedy)
	}
	return &condition{program}, nil
}

// roundedLiteral finds a double in the condition's text that would not mean what it says.
func roundedLiteral(tree *ast.AST, text string) string {
	source := []rune(text)
	for _, literal := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.LiteralKind)) {
		at, _ := tree.SourceInfo().GetOffsetRange(literal.ID())
		if _, ok := literal.AsLiteral().(types.Double); ok {
			written := unsignedDouble.FindString(string(source[at.Start:]))
			if types.IsError(exactDouble(parseDecimal("0" + written))) {
				return written
			}
		}
	}
	return ""
}

var unsignedDouble = regexp.MustCompile(`[\d.]+([eE][+-]?\d+)?`)

func (c *condition) holds(variables map[string]any) (bool, error) {
	value, _, err := c.program.Eval(variables)
	if err != nil {
		return false, err
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it gave a %s, not true or false", value.Type().TypeName())
	}
	return bool(holds), nil
}
