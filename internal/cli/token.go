package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke tokens",
		Args:  operands(0, 0),
		RunE:  a.action(a.listTokens),
	}
	cmd.AddCommand(
		a.createTokenCommand(),
		&cobra.Command{Use: "list", Short: "List the tokens", Args: operands(0, 0), RunE: a.action(a.listTokens)},
		&cobra.Command{Use: "revoke NAME", Short: "Revoke a token", Args: operands(1, 1), RunE: a.action(a.revokeToken)},
	)
	return cmd
}

func (a *app) createTokenCommand() *cobra.Command {
	var (
		role, prefix string
		lifetime     time.Duration
	)
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Create a token, and print it once",
		Long: `Create prints a new token alone on standard output. Only its hash is kept.
The first token ever created turns authentication on, for good.

Each role may do all that the ones before it may:
  read    download, list, plan, and use the mirrors
  fetch   ensure with --dry-run or with no set: for a pull request's preview
  write   move, roll back and import sets, and upload
  admin   manage tokens and repositories, delete sets, and run gc, check and rm`,
		Example:           "  larder token create deploy --role write --prefix prod/ --expires 90d",
		Args:              cobra.MatchAll(operands(1, 1), required("role")),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			req := api.TokenRequest{Name: args[0], Role: api.Role(role), Prefix: prefix}
			if lifetime > 0 {
				req.ExpiresIn = lifetime.String()
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error {
				token, err := c.CreateToken(cmd.Context(), req)
				if err != nil {
					return err
				}
				if a.server != "" && a.token == "" {
					a.stderr.linef("The service now needs a token for every request.")
				}
				return a.show(token, func() { a.stdout.linef("%s", token.Token) })
			})
		},
	}
	roles := []string{string(api.RoleRead), string(api.RoleFetch), string(api.RoleWrite), string(api.RoleAdmin)}
	cmd.Flags().Var(choice(&role, roles...), "role", "what the token may do")
	cmd.Flags().Var(nonEmpty(&prefix, "PREFIX"), "prefix", "confine a write token to the sets whose names begin so")
	cmd.Flags().Var(positive(&lifetime, "DURATION", parseDuration), "expires", "how long the token lasts (default: until revoked)")
	completeFlag(cmd, "role", cobra.FixedCompletions(roles, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) listTokens(ctx context.Context, c *api.Client, _ []string) error {
	tokens, err := collect(c.Tokens(ctx))
	if err != nil {
		return err
	}
	return a.show(api.TokenPage{Tokens: tokens}, func() {
		rows := [][]string{{"NAME", "ROLE", "PREFIX", "CREATED", "EXPIRES"}}
		for _, t := range tokens {
			rows = append(rows, []string{t.Name, string(t.Role), t.Prefix, moment(t.CreatedAt), moment(t.ExpiresAt)})
		}
		a.stdout.table(rows)
	})
}

func (a *app) revokeToken(ctx context.Context, c *api.Client, args []string) error {
	if err := c.RevokeToken(ctx, args[0]); err != nil {
		return err
	}
	return a.show(map[string]string{"revoked": args[0]}, func() { a.stdout.linef("Revoked token %s.", args[0]) })
}
