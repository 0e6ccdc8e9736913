"""Secrets, encrypted with KMS and bound to the workspace and the use that they were given for."""

import base64

from readthrough import aws
from readthrough.settings import settings


def seal(workspace_id: str, use: str, secret: str) -> str:
    answer = aws.client("kms").encrypt(
        KeyId=settings().key_id,
        Plaintext=secret.encode(),
        EncryptionContext={"workspace": workspace_id, "use": use},
    )
    return base64.b64encode(answer["CiphertextBlob"]).decode()


def unseal(workspace_id: str, use: str, sealed: str) -> str:
    answer = aws.client("kms").decrypt(
        KeyId=settings().key_id,
        CiphertextBlob=base64.b64decode(sealed),
        EncryptionContext={"workspace": workspace_id, "use": use},
    )
    return str(answer["Plaintext"].decode())
