package gctl

import (
	"cmp"
	"fmt"
	"strings"

	"gangway/cmd/internal/cli"
	columns "gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
	"gangway/cmd/internal/table/short"
	"gangway/proto"
	"gangway/proto/identity"
)

// tokenOptions describe a new token.
type tokenOptions struct {
	Node       bool           `xor:"kind" help:"The token joins compute nodes."`
	Login      bool           `xor:"kind" help:"The token joins login hosts, which may speak for any ordinary user."`
	Controller bool           `xor:"kind" help:"The token adds a controller to the group."`
	User       proto.UserName `xor:"kind" placeholder:"NAME" help:"The token speaks for this user. By default it speaks for you."`
	Role       proto.Role     `placeholder:"viewer|user|operator|admin" help:"What the token may do (all that its user may)."`
	Lifetime   proto.Duration `placeholder:"TIME" help:"How long the token is good for, such as 12h, 30d or unlimited (90d; 1h with --controller; unlimited with --node or --login)."`
	Label      string         `placeholder:"TEXT" help:"A note of what the token is for."`
}

func (c *call) token(words []string) error {
	if len(words) > 0 {
		return cli.Usagef("token takes no words such as %q; use --user=NAME and --lifetime=TIME, or 'show tokens', or 'revoke token ID'", strings.Join(words, " "))
	}
	request := proto.TokenRequest{Kind: proto.UserToken, User: c.User, Role: c.Role, Lifetime: c.Lifetime, Label: c.Label}
	for flag, value := range map[string]string{"user": string(c.User), "role": string(c.Role)} {
		if _, given := c.Given(flag); given && value == "" {
			return cli.Usagef("--%s is empty; give one, or leave it out for your own", flag)
		}
	}
	switch {
	case c.Node:
		request.Kind = proto.NodeToken
	case c.Login:
		request.Kind = proto.LoginToken
	case c.Controller:
		request.Kind = proto.ControllerToken
	}
	token, err := c.client.NewToken(c, request)
	if err != nil {
		return err
	}
	if c.JSON {
		return listing.WriteJSON(c.Stdout, token)
	}
	return c.println(token.Secret)
}

func (c *call) showTokens([]string) error {
	tokens, err := c.client.Tokens(c)
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printList(c, "tokens", tokens)
	case len(tokens) == 0:
		return c.println("You have no tokens; 'gctl token' makes one")
	}
	layout := columns.Fields[proto.Token]{
		{Name: "ID", Value: func(t proto.Token) string { return string(t.ID) }},
		{Name: "Kind", Value: func(t proto.Token) string { return string(t.Kind) }},
		{Name: "User", Value: func(t proto.Token) string { return cmp.Or(string(t.User), "-") }},
		{Name: "Role", Value: func(t proto.Token) string { return cmp.Or(string(t.Role), "-") }},
		{Name: "Created", Value: func(t proto.Token) string { return t.Created.String() }},
		{Name: "By", Value: func(t proto.Token) string { return cmp.Or(string(t.By), "gctld") }},
		{Name: "Expires", Value: func(t proto.Token) string {
			switch {
			case t.Expires == 0:
				return "never"
			case t.Expires <= proto.Now():
				return "expired"
			}
			return t.Expires.String()
		}},
		{Name: "Label", Value: func(t proto.Token) string { return t.Label }},
	}.Fit("all")
	layout.Palette = c.Palette()
	return short.Write(c.Stdout, layout, tokens)
}

// revokeTokens also takes a whole token, as whoever finds a leaked one has it.
func (c *call) revokeTokens(words []string) error {
	for _, word := range words {
		id := proto.TokenID(word)
		if token, err := identity.ParseToken(word); err == nil {
			id = token.ID()
		}
		if id == "" {
			return cli.Usagef("the token's id is empty; was a variable not set?")
		}
		if err := c.client.RevokeToken(c, id); err != nil {
			return fmt.Errorf("%.12s: %w", id, err)
		}
	}
	return nil
}
