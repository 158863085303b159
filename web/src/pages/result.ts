// The page with all of one call's result.
import "../card/card.css";
import "../card/value.css";
