package draft

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var corp = Domains{"corp.test"}

// asStored returns a header's row from source mcp, which may give it as it is,
// and from source rest.
func asStored(header string) []Row {
	return []Row{{Mailbox: "ana@gmail.com", To: []string{header}}, {Mailbox: "ana@gmail.com", To: ParseHeader(header)}}
}

func TestOutside(t *testing.T) {
	for header, want := range map[string]string{
		`lee@corp.test`:                        ``,
		`LEE@Sales.Corp.Test.`:                 ``,
		`"pat@outside.test" <lee@corp.test>`:   ``,
		`lee@corp.test (was lee@outside.test)`: ``,
		`lee@corp.test john.doe@corp.test`:     ``,
		`Ana <Ana@gmail.com>`:                  ``,
		`half@typed`:                           ``,
		`outside.test`:                         ``,

		`bo@gmail.com`:                          `gmail.com`,
		`pat@notcorp.test`:                      `notcorp.test`,
		`pat@corp.test.outside.test`:            `corp.test.outside.test`,
		`pat@corp.test_x.outside.test`:          `corp.test_x.outside.test`,
		`"lee@corp.test" <pat@outside.test>`:    `outside.test`,
		`pat@outside.test lee@corp.test`:        `outside.test`,
		`pat@outside.test，lee@corp.test`:        `outside.test`,
		`pat@outside.test <lee@corp.test>`:      `outside.test`,
		`pat@outside.test@corp.test`:            `outside.test`,
		`"pat@outside.test"@corp.test`:          `outside.test`,
		`<@outside.test:lee@corp.test>`:         `outside.test`,
		`Pat <pat@(office)outside.test>`:        `outside.test`,
		`pat@(a, (b) \)corp.test)outside.test`:  `outside.test`,
		`pat @ outside (x) . test`:              `outside.test`,
		`pat＠outside。test`:                      `outside.test`,
		"pat@\u200bout\u00adside.test":          `outside.test`,
		`pat@[192.0.2.1]`:                       `192.0.2.1`,
		`pat@[IPv6:2001:db8::1]`:                `ipv6:2001:db8::1`,
		`a@one.test/b@two.test|lee@corp.test`:   `one.test two.test`,
		`Team: pat@outside.test lee@corp.test;`: `outside.test`,
	} {
		for _, row := range asStored(header) {
			if got := strings.Join(row.Outside(corp), " "); got != want {
				t.Errorf("%q, stored as %q: outside %q, want %q", header, row.To, got, want)
			}
		}
	}
}

func TestAddressInAnEncodedWord(t *testing.T) {
	row := Row{To: ParseHeader(`=?utf-8?B?UGF0IDxwYXRAb3V0c2lkZS50ZXN0Pg==?=, lee@corp.test`)}
	if got := row.Outside(corp); !slices.Equal(got, []string{"outside.test"}) {
		t.Errorf("stored as %q: outside %q", row.To, got)
	}
}

func TestNoHeaderLosesAnOutsideDomain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	gap := func() string {
		return pick("", "", "", "", "", "", " ", "\t", "(office)", " (a, b; c) ", "(corp.test)", `(a (b) \))`, "\u200b", "\u2060", "\ufeff", "\u200e", "\u00a0")
	}
	for range 10_000 {
		var header string
		var outside []string
		for i := range 1 + random.IntN(4) {
			name := pick("corp", fmt.Sprint("outside", i))
			if name != "corp" {
				outside = append(outside, name+".test")
			}
			address := pick("pat", "Pat.Roe", "o'neil+x") + gap() + "@" + gap() + name[:2] + pick("", "", "\u00ad", "\u200d") + name[2:] + gap() + "." + gap() + pick("test", "TEST")
			form := pick(`%s`, `%s`, `<%s>`, `Pat <%s>`, `"Roe, Pat" <%s>`, `"lee@corp.test" <%s>`, `%s (work)`, `=?utf-8?B?SsO2cmc=?= <%s>`, `Team: %s;`, `<%s`, `'%s'`, `mailto:%s`, "\u202a%s\u202c")
			header += fmt.Sprintf(form, address) + pick(",", ", ", ";", " ", "\t", "\r\n ", "，", "；", "、", "\u3000", "\u00a0", " / ", "|", " and ", ",\u200b", ",,")
		}
		for _, row := range asStored(header) {
			got := row.Outside(corp)
			if slices.ContainsFunc(outside, func(domain string) bool { return !slices.Contains(got, domain) }) {
				t.Fatalf("%q, stored as %q: outside %q, want %q", header, row.To, got, outside)
			}
		}
	}
}

func BenchmarkOutside(b *testing.B) {
	for name, recipient := range map[string]string{"bare": "pat@outside.test", "named": `"Roe, Pat" <pat@outside.test>`} {
		b.Run(name, func(b *testing.B) {
			row := Row{To: []string{recipient}}
			for b.Loop() {
				row.Outside(corp)
			}
		})
	}
}
