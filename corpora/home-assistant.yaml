# The interface text of Home Assistant, in any two of its languages. It comes through pip's
# index, so it can be had wherever Goldilex can. The wheel is read as a zip, never installed.
name: Home Assistant 2026.12.4
credit: the Home Assistant authors and their community of translators
licence: Apache-2.0
public: true
downloads:
  homeassistant-2026.12.4-py3-none-any.whl:
    pip: homeassistant==2026.12.4
    sha256: 6ae7df2b2a90bae19524e4b20333c69bc7823c8c89f63f9a9c76f37e4eaff586
sources:
  - {path: "*.whl", format: home-assistant}
