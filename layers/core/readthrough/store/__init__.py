"""DynamoDB, S3 and KMS. A key is spelt only here."""
