package cli_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/gq"
	"gangway/cmd/internal/grun"
	"gangway/cmd/internal/gsub"
)

func TestANarrowedGrammarReadsAsTheWholeDoes(t *testing.T) {
	for _, c := range []*cli.Command{gsub.Command, grun.Command, gq.Command} {
		spellings, variables := []string{"2", "job.sh", "--", "--reboot", "-k", "--nonsense"}, []string{"WCKEY", "RETRIES"}
		for _, o := range c.Page(c.Name).Options {
			if o.Name() == "begin" || o.Name() == "deadline" { // whose values go by the clock
				continue
			}
			for _, name := range o.Names {
				spellings = append(spellings, "--"+name, "--"+name+"=2", "--"+name[:(len(name)+1)/2]+"=1")
			}
			if o.Short != 0 {
				spellings = append(spellings, "-"+string(o.Short), "-"+string(o.Short)+"2", "-v"+string(o.Short))
			}
			variables = append(variables, strings.ToUpper(strings.ReplaceAll(o.Name(), "-", "_")))
		}
		rapid.Check(t, func(t *rapid.T) {
			words := rapid.SliceOfN(rapid.SampledFrom(spellings), 0, 2)
			args, variable := words.Draw(t, "args"), c.Prefixes[0]+rapid.SampledFrom(variables).Draw(t, "variable")
			var directives []cli.Word
			for _, text := range words.Draw(t, "directives") {
				directives = append(directives, cli.Word{Text: text, Place: "job.sh:2"})
			}
			if err := os.Setenv(variable, "1"); err != nil {
				t.Fatal(err)
			}
			defer os.Unsetenv(variable)
			got, said, _ := c.Parse(args, directives, false)
			want, wantSaid, _ := c.Parse(args, directives, true)
			if said != wantSaid || strings.HasSuffix(said, "false <nil>") && !reflect.DeepEqual(got, want) {
				t.Fatalf("%s gave %+v and %q; want %+v and %q", c.Name, got, said, want, wantSaid)
			}
		})
	}
}

func TestKongIsGivenOnlyTheOptionsInUse(t *testing.T) {
	_, said, modelled := gsub.Command.Parse([]string{"-H", "--mem-per-cpu=1G", "job.sh", "--lr=3"}, []cli.Word{{Text: "--qos=low"}}, false)
	if said != "false <nil>" || modelled > 5 {
		t.Errorf("kong had %d options, and the parser said %q", modelled, said)
	}
}
