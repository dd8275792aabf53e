"""The Streamlit app. It draws what the library computes."""
