//! What cannot succeed is found before an agent is called.
