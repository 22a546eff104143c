//! Tokens of an OAuth issuer.

use std::io::{BufRead, BufReader, Write};

use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};

use crate::support::*;

const URL: &str = "https://guide.example/team/mcp";

fn new_key() -> EncodingKey {
    EncodingKey::from_ec_der(&rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_der())
}

struct Team {
    issuer: String,
    key: EncodingKey,
    server: Server,
    _sandbox: Sandbox,
}

impl Team {
    /// One document serves as both the issuer's metadata and its key set. Its last key signs.
    fn new(settings: &str, change: impl FnOnce(&mut Value)) -> Self {
        let (key, listener) = (new_key(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let [older, signing] = [&new_key(), &key].map(|key| Jwk::from_encoding_key(key, Algorithm::ES256).unwrap());
        let mut document =
            json!({"issuer": issuer, "jwks_uri": format!("{issuer}/keys"), "keys": [{"kty": "odd"}, older, signing]});
        change(&mut document);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let length = document.to_string().len();
                let _ = write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{document}"
                );
            }
        });
        let (sandbox, tenants) = (Sandbox::new(), crate::teams::auth_file());
        let auth = sandbox.write("auth.yaml", format!("{tenants}oauth: {{issuer: '{issuer}', {settings}}}\n"));
        Self { issuer, key, server: sandbox.http(&["--auth", &auth]), _sandbox: sandbox }
    }

    fn token(&self, (key, algorithm): (&EncodingKey, Algorithm), claim: &str, value: Value) -> String {
        let expiry = jsonwebtoken::get_current_timestamp() + 600;
        let mut claims = json!({"iss": self.issuer, "aud": URL, "exp": expiry, "sub": "ann", "tenant": "acme", "role": ["staff", "editor"]});
        claims[claim] = value;
        jsonwebtoken::encode(&Header::new(algorithm), &claims, key).unwrap()
    }

    fn caller(&self, claim: &str, value: Value) -> Client {
        self.server.caller(MODERN, &self.token((&self.key, Algorithm::ES256), claim, value))
    }

    fn list(&self, claim: &str, value: Value) -> Reply {
        self.caller(claim, value).post("tools/list", json!({}))
    }
}

/// [TEAM-1] [TEAM-12]
#[test]
fn a_jwt_is_checked_and_each_refusal_has_its_reason() {
    let team = Team::new(&format!("audience: '{URL}'"), |_| ());
    team.caller("x", json!(1)).bound("/srv/shop").flag("mine", true);
    assert_lacks(team.list("role", json!("reader")).body, &["set_project_flag"]);
    let refusals = [
        ("iss", json!("https://other.example"), 401, "another issuer"),
        ("aud", json!("other"), 401, "another audience"),
        ("exp", json!(jsonwebtoken::get_current_timestamp() - 6), 401, "has expired"),
        ("exp", Value::Null, 401, "lacks exp"),
        ("tenant", json!("unlisted"), 403, "tenant"),
        ("role", json!("admin"), 403, "neither reader nor editor"),
    ];
    for (claim, value, status, reason) in refusals {
        let reply = team.list(claim, value);
        let error = if status == 401 { "invalid_token" } else { "insufficient_scope" };
        assert_eq!(reply.status, status, "{claim}");
        assert_has(reply.headers["www-authenticate"].to_str().unwrap(), &[error, "resource_metadata="]);
        eventually(|| team.server.log().contains(reason).then_some(()));
    }
    for forger in [(&new_key(), Algorithm::ES256), (&EncodingKey::from_secret(&[7; 64]).unwrap(), Algorithm::HS256)] {
        let forged = team.token(forger, "x", json!(1));
        assert_eq!(team.server.caller(MODERN, &forged).post("tools/list", json!({})).status, 401);
    }
    for path in ["", "/mcp", "/team/mcp"] {
        assert_has(team.server.get(&format!("/.well-known/oauth-protected-resource{path}")).body, &[&team.issuer, URL]);
    }
}

/// [TEAM-12]
#[test]
fn roles_can_be_nested_and_scopes_are_advertised_behind_a_proxy() {
    let team = Team::new("audience: 'api://x', role_claim: realm_access.roles, scopes: [openid, guide]", |_| ());
    let token = |roles: Value| {
        let expiry = jsonwebtoken::get_current_timestamp() + 600;
        let claims = json!({"iss": team.issuer, "aud": "api://x", "exp": expiry, "sub": "ann", "tenant": "acme", "realm_access": {"roles": roles}});
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &team.key).unwrap()
    };
    team.server.caller(MODERN, &token(json!(["offline_access", "editor"]))).bound("/srv/shop").flag("mine", true);
    let mut roleless = team.server.caller(MODERN, &token(json!([]))).with_header("x-forwarded-proto", "https");
    let challenge = roleless.post("tools/list", json!({})).headers["www-authenticate"].clone();
    assert_has(challenge.to_str().unwrap(), &["resource_metadata=\"https://127.0.0.1:", "scope=\"openid guide\""]);
    assert_has(
        team.server.get("/.well-known/oauth-protected-resource").body,
        &[r#""scopes_supported":["openid","guide"]"#],
    );
}

/// [TEAM-1]
#[test]
fn another_issuers_metadata_or_a_key_for_another_purpose_proves_nothing() {
    let status =
        |change: &dyn Fn(&mut Value)| Team::new(&format!("audience: '{URL}'"), change).list("x", json!(1)).status;
    assert_eq!(status(&|document| document["keys"][2]["use"] = json!("sig")), 200);
    assert_eq!(status(&|document| document["keys"][2]["use"] = json!("enc")), 401);
    assert_eq!(status(&|document| document["keys"][2]["alg"] = json!("ES384")), 401);
    assert_eq!(status(&|document| document["issuer"] = json!("https://other.example")), 503);
}
