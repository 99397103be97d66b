"""The certificates that outbound connections trust, and why one was refused."""

import ssl

CONTEXT = ssl.create_default_context()  # reads the system's certificates, which must not block the event loop

# OpenSSL's X509_V_ERR_ numbers, for which Python has no names.
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)
_STRICT_RULES = {
    85: "Issue the certificate again with an authorityKeyIdentifier extension",
    86: "Issue the authority's certificate again with a subjectKeyIdentifier extension",
    89: "Issue the authority's certificate again with basicConstraints marked critical",
    92: "Issue the authority's certificate again with a keyUsage extension that has keyCertSign",
}


def certificate_problem(error: BaseException | None) -> str | None:
    """If a certificate caused `error`: the reason in parentheses, a full stop, and any advice."""
    # aiohttp wraps the error in a subclass that lacks its details.
    while not (isinstance(error, ssl.SSLCertVerificationError) and hasattr(error, "verify_code")):
        if error is None:
            return None
        error = error.__cause__ or error.__context__
    reason = f"({error.verify_message.removesuffix('.')})."
    if remedy := _STRICT_RULES.get(error.verify_code):
        return f"{reason} Python 3.13 and later refuse that, even from a trusted authority. {remedy}."
    if error.verify_code in _UNKNOWN_AUTHORITY:
        return f"{reason} For a private authority, add its certificate to the file that SSL_CERT_FILE names."
    return reason
