//! serde and tracing.

use accrt::{Array, DeviceType};
use std::sync::Arc;
use tracing_subscriber::fmt::format::FmtSpan;

#[accrt::offload]
fn number(mut a: Array<i32, 2>) -> Array<i32, 2> {
    #[acc(parallel loop)]
    for (at, value) in a.iter_mut().enumerate() {
        *value += at as i32;
    }
    a
}

#[test]
fn an_array_is_stored_with_its_current_values() {
    const STORED: &str = r#"{"shape":[2,2],"values":[0,1,2,3]}"#;
    for a in [Array::zeros([2, 2]), Array::device_only([2, 2])] {
        assert_eq!(serde_json::to_string(&number(a)).unwrap(), STORED);
    }
    assert_eq!(number(serde_json::from_str(STORED).unwrap())[[1, 1]], 6);
}

#[test]
fn a_shape_that_does_not_fit_is_an_error() {
    let error = |text| serde_json::from_str::<Array<i32, 2>>(text).unwrap_err().to_string();
    assert!(error(r#"{"shape":[2,2],"values":[0]}"#).contains("1 values cannot take the shape [2, 2]"));
    assert!(error(r#"{"shape":[1],"values":[0]}"#).contains("expected 2 dimensions"));
    assert!(error(r#"{"shape":[4294967296,4294967296],"values":[]}"#).contains("0 values cannot"));
}

#[test]
fn launches_and_transfers_are_spans() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_span_events(FmtSpan::NEW);
    let subscriber = subscriber.with_writer(Arc::new(log.reopen().unwrap())).finish();
    tracing::subscriber::with_default(subscriber, || number(Array::from(vec![1; 6]).reshape([2, 3])).to_vec());
    let text = std::fs::read_to_string(log).unwrap();
    assert!(text.contains(r#"launch{function="number""#) && text.contains("iterations=6"), "{text}");
    for direction in ["upload", "download"] {
        let has_span = text.contains(&format!(r#"transfer{{direction="{direction}" array="a" bytes=24}}"#));
        assert_eq!(has_span, accrt::device_type() != DeviceType::Host, "{text}");
    }
}
