package fault

import (
	"cmp"
	"slices"
)

// Code is the stable name of a kind of failure.
type Code string

// The codes. Each is listed, with its cause, in docs/errors.md.
const (
	AdminBlocked      Code = "admin_blocked"
	APIDisabled       Code = "api_disabled"
	ApprovalRequired  Code = "approval_required"
	AssertionRefused  Code = "assertion_refused"
	BadReply          Code = "bad_reply"
	ClientInvalid     Code = "client_invalid"
	DailyQuota        Code = "daily_quota"
	DelegationMissing Code = "delegation_missing"
	DirectoryFailed   Code = "directory_failed"
	GmailError        Code = "gmail_error"
	Internal          Code = "internal"
	NoCredentials     Code = "no_credentials"
	NoMailbox         Code = "no_mailbox"
	NoMailboxes       Code = "no_mailboxes"
	NotAgentClient    Code = "not_agent_client"
	OutOfTime         Code = "out_of_time"
	OverLimit         Code = "over_limit"
	PagingLoop        Code = "paging_loop"
	PermissionDenied  Code = "permission_denied"
	ProtocolRefused   Code = "protocol_refused"
	QueueFailed       Code = "queue_failed"
	RateLimited       Code = "rate_limited"
	ReauthRequired    Code = "reauth_required"
	Rejected          Code = "rejected"
	ScopeMissing      Code = "scope_missing"
	SecretInvalid     Code = "secret_invalid"
	SecretsDenied     Code = "secrets_denied"
	SigningDenied     Code = "signing_denied"
	StoreDamaged      Code = "store_damaged"
	StoreFailed       Code = "store_failed"
	TasksLost         Code = "tasks_lost"
	TokenRevoked      Code = "token_revoked"
	TooBig            Code = "too_big"
	Unavailable       Code = "unavailable"
	WrongAccount      Code = "wrong_account"
)

// retry says when trying again can help.
type retry int

const (
	never retry = iota // not until a person acts
	later              // in the run's next attempt
	now                // after a back-off, and in the next attempt
)

type policy struct {
	retry  retry
	shared bool // fatal for every mailbox of the same OAuth client or delegation
	fix    string
}

const tryAgain = "Nothing, if the next attempt succeeds. "

var policies = map[Code]policy{
	AdminBlocked:      {fix: "Ask the Workspace admin to allow this OAuth client: Admin console > Security > API controls, and for source mcp also Agents > Settings."},
	APIDisabled:       {shared: true, fix: "In the project of the OAuth client or the delegated service account, run: gcloud services enable gmail.googleapis.com gmailmcp.googleapis.com"},
	ApprovalRequired:  {fix: "draftsnap never approves a request. Ask the Workspace admin to allow it: Admin console > Agents > Settings > User review for external agents."},
	AssertionRefused:  {retry: later, shared: true, fix: "Set this machine's clock right. If it is, check that the service account in DRAFTSNAP_DELEGATE is enabled."},
	BadReply:          {retry: later, fix: tryAgain + "If it lasts, look for a proxy that rewrites replies, or report that Google's reply has changed."},
	ClientInvalid:     {shared: true, fix: "The OAuth client was deleted or its secret changed. Download a current client file, then run: {login}"},
	DailyQuota:        {retry: later, shared: true, fix: "The free calls return at midnight Pacific time, and mailboxes that missed out go first. To export everyone daily, set DRAFTSNAP_SOURCE=rest, or move to Google's paid tier and set DRAFTSNAP_QUOTA=daily=0."},
	DelegationMissing: {shared: true, fix: "Add the service account's client id and the scopes in the message at Admin console > Security > API controls > Manage Domain Wide Delegation. A new grant can take a day to apply."},
	DirectoryFailed:   {fix: "Check that DRAFTSNAP_ADMIN may read users, that DRAFTSNAP_USERS is a valid Directory query, and that admin.googleapis.com is enabled."},
	GmailError:        {retry: later, fix: tryAgain + "It lists the mailbox again from the first page."},
	Internal:          {retry: later, fix: "This is a bug in draftsnap. Please report it with this message."},
	NoCredentials:     {fix: "Run: gcloud auth application-default login"},
	NoMailbox:         {fix: "Give the user a Gmail licence, correct the address, or add it to DRAFTSNAP_EXCLUDE."},
	NoMailboxes:       {fix: "Set DRAFTSNAP_DELEGATE and DRAFTSNAP_USERS, or sign in: {login}"},
	NotAgentClient:    {fix: `Create a new OAuth client with "Use this client for an AI-powered agent" ticked (an old one cannot be converted), then run: {login}`},
	OutOfTime:         {retry: later, fix: "Trigger the run again. If it lasts, raise DRAFTSNAP_BUDGET."},
	OverLimit:         {fix: "Export less at a time: narrow DRAFTSNAP_QUERY or DRAFTSNAP_USERS, or set DRAFTSNAP_VIEW=metadata."},
	PagingLoop:        {retry: later, fix: tryAgain + "If it lasts, narrow DRAFTSNAP_QUERY so that the listing needs fewer pages, or change DRAFTSNAP_SOURCE to the other source."},
	PermissionDenied:  {fix: "Likely causes: the admin blocks this client or third-party agents, the client lacks the agent mark, or the account is not a Workspace account. Correct that, then run: {login}"},
	ProtocolRefused:   {shared: true, fix: "Google no longer takes the version of MCP that this release speaks. Upgrade draftsnap, or set DRAFTSNAP_SOURCE=rest."},
	QueueFailed:       {retry: later, fix: "Check that DRAFTSNAP_QUEUE exists, and that the function has roles/cloudtasks.enqueuer on it and roles/iam.serviceAccountUser on DRAFTSNAP_INVOKER. ./deploy.sh sets these up."},
	RateLimited:       {retry: now, fix: tryAgain + "If it lasts, another program shares the quota: lower the limits in DRAFTSNAP_QUOTA."},
	ReauthRequired:    {fix: "The admin's session control ends this sign-in. Ask the admin to mark the client as trusted, then run: {login}"},
	Rejected:          {fix: "Google will refuse this request again. Try DRAFTSNAP_QUERY in Gmail's search box, and correct it."},
	ScopeMissing:      {fix: "Sign in again and leave the Gmail permission ticked (source mcp needs gmail.readonly): {login}"},
	SecretInvalid:     {fix: "Delete the secret or token file if it is not a mailbox. Otherwise run: {login}"},
	SecretsDenied:     {retry: later, fix: "Check DRAFTSNAP_SECRETS. In Secret Manager the caller needs roles/secretmanager.viewer, and roles/secretmanager.secretAccessor on draftsnap-* secrets."},
	SigningDenied:     {shared: true, fix: "Enable iamcredentials.googleapis.com, and give the caller roles/iam.serviceAccountTokenCreator on DRAFTSNAP_DELEGATE."},
	StoreDamaged:      {fix: "Run draftsnap verify to see what is damaged. A new run does not need the damaged files."},
	StoreFailed:       {retry: later, fix: "Check DRAFTSNAP_STORE. A folder needs free space and write permission; a bucket must exist and give the caller roles/storage.objectCreator and roles/storage.objectViewer."},
	TasksLost:         {retry: later, fix: "Check that the queue is not paused and that DRAFTSNAP_INVOKER may call the function. Then continue the run, or wait for the next."},
	TokenRevoked:      {fix: "Sign in again (if this happens every 7 days, first publish the consent screen or make it Internal): {login}"},
	TooBig:            {fix: "Set DRAFTSNAP_SOURCE=rest, which keeps its work between attempts and has no daily cap, or narrow DRAFTSNAP_QUERY."},
	Unavailable:       {retry: now, fix: tryAgain + "If it lasts, check the network and Google's status pages."},
	WrongAccount:      {fix: "The stored token belongs to another account. Run: {login}"},
}

// delegatedFixes stand in where the usual fix is to sign in, which a delegated
// mailbox never does.
var delegatedFixes = map[Code]string{
	AdminBlocked:     "Ask the Workspace admin to allow the service account in DRAFTSNAP_DELEGATE: Admin console > Security > API controls, and for source mcp also Agents > Settings.",
	ClientInvalid:    "Check that the service account in DRAFTSNAP_DELEGATE exists and is enabled.",
	PermissionDenied: "Check in the Admin console that the user is active and has Gmail, and that Security > API controls, and for source mcp also Agents > Settings, allow the service account in DRAFTSNAP_DELEGATE.",
	ScopeMissing:     "Grant the service account in DRAFTSNAP_DELEGATE the scope gmail.readonly: Admin console > Security > API controls > Manage Domain Wide Delegation.",
}

// ForDelegated returns e as it applies to a mailbox that is read by delegation,
// which has no OAuth client or refresh token to be at fault.
func (e *Error) ForDelegated() *Error {
	fitted := *e
	if slices.Contains([]Code{NotAgentClient, TokenRevoked, ReauthRequired}, e.Code) {
		fitted.Code = PermissionDenied
	}
	fitted.fix = cmp.Or(e.fix, delegatedFixes[fitted.Code])
	return &fitted
}

// Shared reports whether the failure is fatal for every mailbox that uses the
// same OAuth client or delegation.
func (c Code) Shared() bool { return policies[c].shared }

// Passing reports whether a short wait may cure the failure.
func (c Code) Passing() bool { return policies[c].retry == now }
