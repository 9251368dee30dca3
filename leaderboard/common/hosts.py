import ipaddress


def is_loopback(host: str) -> bool:
    """Whether a host name or an address can be reached from this machine alone."""
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
