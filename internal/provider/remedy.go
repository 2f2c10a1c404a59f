package provider

import "net/http"

// Remedy tells an operator, in one line, what to do about this failure. It is the
// category's remedy unless the HTTP status identifies a more specific cause.
func (f *Failure) Remedy() string {
	switch {
	case f.Category == NoCredentials && f.Status == http.StatusUnauthorized:
		return "the registry requires a login: add accounts to the source, or log in with Docker as the user that runs Weir"
	case f.Category == Forbidden && f.Status == http.StatusUnauthorized:
		return "check the name, and give the source an account that may read the repository (for a registry pattern, the catalogue)"
	case f.Category != BadReply:
		return f.Category.Remedy()
	case f.Status == http.StatusNotFound:
		return "the provider does not serve a manifest, blob or page that it refers to: push the image again, or if every request fails, check the source's url"
	case f.Status == http.StatusProxyAuthRequired:
		return "the proxy requires a login: put its credentials in HTTPS_PROXY, or add the provider's host to NO_PROXY"
	case f.Status >= http.StatusBadRequest:
		return "the provider rejected the request: find the reason in its log, and check the scheme and port in the source's url"
	case f.Status >= http.StatusMultipleChoices:
		return "the provider redirects its API: set the source's url to the address that it redirects to"
	default:
		return f.Category.Remedy()
	}
}

// Remedy tells an operator, in one line, what to do about failures of this category.
// Use [Failure.Remedy] where the HTTP status is known.
func (c Category) Remedy() string {
	switch c {
	case NoCredentials:
		return "set the variables or fill the token file that the source's accounts name"
	case CredentialRefused:
		return "check the username and replace the token; a changed token is tried immediately"
	case Forbidden:
		return "check that the account may read the repository, the token's scope (search needs a personal access token, and a registry pattern needs the catalogue), and whether the provider blocks this address"
	case PolicyDenied:
		return "a pull policy of the registry blocks this image, for example as vulnerable, unscanned or unsigned: exempt the source's account from the policy, or make the image comply"
	case RateLimited:
		return "Weir waits automatically; if it recurs, lower requests_per_minute or look for other clients on this account or address"
	case Cooldown:
		return "nothing: the provider requested a pause, and requests resume when it ends"
	case NotFound:
		return "check the name, the source's url, and that the account may see the repository"
	case NoCatalog:
		return "the registry has no catalogue, so it cannot expand a pattern: list the repositories by name in the source's queries"
	case DNS:
		return "check the host in the source's url, and this machine's name resolution"
	case TLS:
		return "check the provider's certificate and this machine's clock; set ca_file for a private authority, or an http url with allow_http for a registry without TLS"
	case Timeout:
		return "check the provider's health, and any proxy or firewall in between"
	case Network:
		return "check that the source's url can be reached from this machine, and HTTPS_PROXY if you need one"
	case ServerError:
		return "Weir retries automatically; if it persists, check the provider's health"
	case BadReply:
		return "check that the source's url is the provider's API and that no proxy or login page answers instead"
	case UnsafeRedirect:
		return "the registry redirects from https to http, to a link-local address, or a login to another host: correct its external URL or storage endpoint"
	case TokenService:
		return "check the token service that the registry names as its realm: it must issue tokens, use https unless the source sets allow_http, and have a host name unless it is on the registry's host"
	case InvalidName:
		return "correct the name: the provider cannot have such a namespace, repository or tag"
	default:
		return "check the database and Weir's log"
	}
}
