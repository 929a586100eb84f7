package account

import (
	"slices"
	"strings"
	"testing"
)

func TestAddressListsAsPeoplePasteThem(t *testing.T) {
	for _, list := range []string{
		"ana@corp.test,bo@corp.test",
		"\ufeffBo@Corp.test\r\n\r\nana@corp.test\tbo@corp.test,\r\n",
		`"ana@corp.test";"bo@corp.test"`,
		"ana@corp.test，bo@corp.test",
		"Ana Roe <ana@corp.test>, bo@corp.test",
		"bo@corp.test Ana Roe<ana@corp.test>",
		"<ana@corp.test>,<bo@corp.test>",
		`"Roe, Ana" <ana@corp.test>, "cy@corp.test" <bo@corp.test>`,
		"Roe, Ana <ana@corp.test>; O'Neil, Bö (Sales) <bo@corp.test>",
	} {
		users, err := ParseUsers(list)
		if err != nil || users.Directory || !slices.Equal(users.Typed, []string{"ana@corp.test", "bo@corp.test"}) {
			t.Errorf("%q: got %+v, %v", list, users, err)
		}
	}
}

func TestNoItemOfAListIsDroppedInSilence(t *testing.T) {
	for list, culprit := range map[string]string{
		"cy, Ana <ana@corp.test>":     `"cy"`,
		"cy\nAna <ana@corp.test>":     `"cy"`,
		"ana@corp.test bo":            `"bo"`,
		"Ana <ana@>":                  `"ana@"`,
		"bo@corp.test <ana@corp.test": `"<ana@corp.test"`,
	} {
		got, err := ParseAddresses(list)
		if err == nil || !strings.Contains(err.Error(), culprit) {
			t.Errorf("%q: got %q, %v", list, got, err)
		}
	}
}

func TestDirectoryQueriesAreNotAddresses(t *testing.T) {
	for text, directory := range map[string]bool{
		" All ": true, "orgUnitPath=/Sales": true, "email:ana@corp.test": true, "Staff.level>=3": true,
		"": false, "Ana <1ana@corp.test>": false,
	} {
		users, err := ParseUsers(text)
		if err != nil || users.Directory != directory {
			t.Errorf("%q: got %+v, %v", text, users, err)
		}
	}
}
