package fairshare

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gangway/proto"
)

const epoch = proto.Time(1e15)

var oneGPU = proto.Totals{GPUs: 1, CPUs: 4}

func policy(accounts ...proto.Account) proto.Policy {
	return proto.Policy{HalfLife: proto.Hour, Billing: proto.Billing{GPU: 1, CPU: 0.02}, Accounts: accounts}
}

func account(name, parent string, shares int) proto.Account {
	return proto.Account{Name: name, Parent: parent, Shares: &shares}
}

func usage(t *Tree, now proto.Time, a Association) float64 {
	for _, row := range t.Rows(now) {
		if row.User == a.User && (a.Account == "" || row.Account == a.Account) {
			return row.Usage
		}
	}
	return 0
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(a, b, 1) }

func TestRanking(t *testing.T) {
	type user struct {
		account       string
		name          proto.UserName
		usage, factor float64
	}
	for name, test := range map[string]struct {
		accounts []proto.Account
		users    []user
	}{
		"no configuration": {nil, []user{{"", "a", 30, 0.25}, {"", "b", 10, 0.75}, {"", "c", 10, 0.75}, {"", "d", 0, 1}}},
		"usage counts against shares": {
			[]proto.Account{account("x", "", 1), account("y", "", 5)},
			[]user{{"x", "a", 10, 0.5}, {"y", "b", 40, 1}},
		},
		"without usage, the larger share is first": {
			[]proto.Account{account("x", "", 1), account("y", "", 5)},
			[]user{{"x", "a", 0, 0.5}, {"y", "b", 0, 1}},
		},
		"the account decides before the user": {
			[]proto.Account{account("x", "", 1), account("y", "", 1)},
			[]user{{"x", "a", 0, 0.5}, {"x", "b", 100, 0.25}, {"y", "c", 40, 1}, {"y", "d", 50, 0.75}},
		},
		"at every level, in any order of listing": {
			[]proto.Account{account("x1", "x", 1), account("x2", "x", 9), account("x", "", 1), account("y", "", 1)},
			[]user{{"x1", "a", 2, 0.75}, {"x2", "b", 9, 1}, {"y", "c", 12, 0.25}, {"y", "d", 0, 0.5}},
		},
		"accounts that tie are ranked together": {
			[]proto.Account{account("x", "", 1), account("y", "", 1)},
			[]user{{"x", "a", 1, 1}, {"x", "b", 9, 0.25}, {"y", "c", 4, 0.75}, {"y", "d", 6, 0.5}},
		},
		"a user ties with an account's first": {
			[]proto.Account{account("x", "", 1)},
			[]user{{"", "a", 10, 1}, {"x", "b", 4, 1}, {"x", "c", 6, 0.5}, {"", "d", 20, 0.25}},
		},
		"no shares come last": {
			[]proto.Account{account("x", "", 0), {Name: "y", Members: map[proto.UserName]int{"b": 1, "c": 4, "d": 0}}},
			[]user{{"x", "a", 0, 0.25}, {"y", "b", 10, 0.75}, {"y", "c", 30, 1}, {"y", "d", 0, 0.5}},
		},
	} {
		tree := New(policy(test.accounts...))
		for _, u := range test.users {
			tree.Restore(Record{u.account, u.name, u.usage, epoch})
			tree.Join(Association{u.account, u.name})
		}
		tree.Rank(epoch.Add(proto.Day))
		for _, u := range test.users {
			if got := tree.Factor(Association{u.account, u.name}); got != u.factor {
				t.Errorf("%s: %s has %g, want %g", name, u.name, got, u.factor)
			}
		}
	}
}

func TestOnlyThoseWhoWaitTakeARank(t *testing.T) {
	tree := New(policy(account("x", "", 1)))
	light, heavy := Association{"", "light"}, Association{"x", "heavy"}
	for i := range 100 {
		tree.Restore(Record{"", proto.UserName(fmt.Sprint("idle", i)), 5, epoch})
	}
	tree.Restore(Record{"", "light", 1, epoch}, Record{"x", "heavy", 9, epoch})
	tree.Join(light)
	tree.Join(heavy)
	if tree.Rank(epoch); tree.Factor(heavy) != 0.5 || tree.Factor(Association{"x", "new"}) != 0.5 || tree.Factor(Association{"", "new"}) != 1 {
		t.Errorf("got %v", tree.Rows(epoch)[101:])
	}
	if tree.Rank(epoch.Add(proto.Day)); tree.Factor(heavy) != 0.5 {
		t.Error("fading alone changed the ranking")
	}
	tree.Leave(light)
	if tree.Rank(epoch); tree.Factor(heavy) != 1 {
		t.Errorf("alone, heavy has %g", tree.Factor(heavy))
	}
}

func TestOnlyWhatThePolicyListsHasATarget(t *testing.T) {
	for name, test := range map[string]struct {
		accounts []proto.Account
		want     string
	}{
		"two accounts": {[]proto.Account{account("x", "", 1), account("y", "", 1)}, "root/=1 root/a=0 gone/=0 gone/b=0 x/=0.5 y/=0.5 "},
		"no accounts":  {nil, "root/=1 root/a=0.5 gone/=0.5 gone/b=1 "},
	} {
		tree, got := New(policy(test.accounts...)), ""
		tree.Restore(Record{"", "a", 5, epoch}, Record{"gone", "b", 5, epoch})
		for _, row := range tree.Rows(epoch) {
			got += fmt.Sprintf("%s/%s=%g ", row.Account, row.User, row.NormShares)
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

// A long queue places a job by the factor that it finds, and does not rank anew for each.
func TestJoiningChangesNoFactor(t *testing.T) {
	tree := New(proto.DefaultPolicy())
	tree.Restore(Record{"", "light", 1, epoch}, Record{"x", "heavy", 9, epoch})
	tree.Join(Association{"", "light"})
	tree.Join(Association{"x", "heavy"})
	tree.Rank(epoch)
	for _, account := range []string{"", "x", "unheard of"} {
		a := Association{account, "new"}
		before := tree.Factor(a)
		if tree.Join(a); tree.Factor(a) != before {
			t.Errorf("%+v has %g, and had %g", a, tree.Factor(a), before)
		}
	}
}

func TestUsageGrowsWhileAJobRunsAndThenFades(t *testing.T) {
	tree, a, b := New(policy()), Association{User: "a"}, Association{User: "b"}
	tree.Join(a)
	tree.Join(b)
	tree.Start(1, a, proto.Totals{GPUs: 2, CPUs: 16}, epoch)
	tree.Rank(epoch)
	if tree.Rank(epoch.Add(proto.Second)); tree.Factor(a) >= tree.Factor(b) {
		t.Error("a running job did not count")
	}
	hour := epoch.Add(proto.Hour)
	if root := tree.Rows(hour)[0]; root.Account != proto.RootAccount || root.Jobs != 1 || root.GPUs != 2 {
		t.Errorf("the root is %+v", root)
	}
	want := 2 * 3600 / math.Ln2 / 2 // the integral of 2 GPUs over one half-life
	if record, _ := tree.Stop(1, hour); !near(record.Usage, want) {
		t.Errorf("got %g, want %g", record.Usage, want)
	}
	if got := usage(tree, hour.Add(2*proto.Hour), a); !near(got, want/4) {
		t.Errorf("two half-lives later, got %g, want %g", got, want/4)
	}
	if _, ok := tree.Stop(1, hour); ok {
		t.Error("a job stopped twice")
	}
}

func TestANewPolicyHoldsFromThenOn(t *testing.T) {
	tree, a := New(policy()), Association{"x", "a"}
	tree.Start(1, a, oneGPU, epoch)
	next := policy(account("top", "", 1), account("x", "top", 1))
	next.Billing.GPU = 3
	tree.Configure(epoch.Add(proto.Hour), next)
	first := 3600 / math.Ln2 / 2
	if record, _ := tree.Stop(1, epoch.Add(2*proto.Hour)); !near(record.Usage, first/2+3*first) {
		t.Errorf("got %g, want %g", record.Usage, first/2+3*first)
	}
	if rows := tree.Rows(epoch); len(rows) != 4 || rows[3].Depth != 3 {
		t.Errorf("got %+v", rows)
	}
}

// A tree that restarts and is looked at agrees with one that is left alone.
func TestRestartsLoseNothingAndCountNothingTwice(t *testing.T) {
	type run struct {
		Association
		size  proto.Totals
		since proto.Time
	}
	p := policy(account("x", "", 1), account("y", "x", 2))
	people := []Association{{"", "a"}, {"x", "b"}, {"y", "c"}}
	rapid.Check(t, func(t *rapid.T) {
		steady, twin, restarted := New(p), New(p), New(p)
		stored, running := map[Association]Record{}, map[proto.JobID]run{}
		now, id := epoch, proto.JobID(0)
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) { now = now.Add(proto.Duration(rapid.IntRange(1, 5000).Draw(t, "s")) * proto.Second) },
			"start": func(t *rapid.T) {
				id++
				r := run{rapid.SampledFrom(people).Draw(t, "who"), proto.Totals{GPUs: rapid.IntRange(0, 8).Draw(t, "gpus"), CPUs: 3}, now}
				running[id] = r
				for _, tree := range []*Tree{steady, twin, restarted} {
					tree.Start(id, r.Association, r.size, now)
				}
			},
			"stop": func(t *rapid.T) {
				id := proto.JobID(rapid.IntRange(0, int(id)).Draw(t, "job"))
				steady.Stop(id, now)
				twin.Stop(id, now)
				if record, ok := restarted.Stop(id, now); ok {
					stored[running[id].Association] = record
				}
				delete(running, id)
			},
			"look":        func(*rapid.T) { twin.Rank(now) },
			"reconfigure": func(*rapid.T) { restarted.Configure(now, p) },
			"restart": func(t *rapid.T) {
				restarted = New(p)
				restarted.Restore(slices.Collect(maps.Values(stored))...)
				for _, id := range rapid.Permutation(slices.Sorted(maps.Keys(running))).Draw(t, "order") {
					restarted.Start(id, running[id].Association, running[id].size, running[id].since)
				}
			},
			"": func(t *rapid.T) {
				for _, a := range people {
					if got, want := usage(restarted, now, a), usage(steady, now, a); !near(got, want) {
						t.Fatalf("%v has %g, want %g", a, got, want)
					}
				}
				if !reflect.DeepEqual(twin.Rows(now), steady.Rows(now)) {
					t.Fatal("ranking changed the usage")
				}
			},
		})
	})
}

func BenchmarkRankOfAThousandUsers(b *testing.B) {
	tree := New(policy())
	for i := range 1000 {
		a := Association{fmt.Sprint("lab", i%50), proto.UserName(fmt.Sprint("user", i))}
		tree.Join(a)
		tree.Start(proto.JobID(i+1), a, proto.Totals{GPUs: 1 + i%8}, epoch+proto.Time(i)*1e6)
	}
	for now := epoch.Add(proto.Hour); b.Loop(); now = now.Add(proto.Second) {
		tree.Rank(now)
	}
}
