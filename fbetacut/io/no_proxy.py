"""Keep calls of the embedded servers away from the user's proxy."""

from urllib.request import getproxies


def loopback_without_proxy() -> dict[str, str]:
    """Both spellings, since clients differ in which of them wins."""
    hosts = getproxies().get("no", "")
    if hosts != "*" and "127.0.0.1" not in hosts.split(","):
        hosts = f"{hosts},127.0.0.1".lstrip(",")
    return {"no_proxy": hosts, "NO_PROXY": hosts}
