package shop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// openMeteo holds the base URLs of the two services described at https://open-meteo.com/en/docs.
type openMeteo struct{ forecast, geocoding string }

type weatherQuery struct {
	City string `json:"city" jsonschema:"minLength=2,maxLength=100" jsonschema_description:"The city's name alone."`
}

type weather struct {
	City        string   `json:"city"`
	Country     string   `json:"country,omitzero"`
	Conditions  string   `json:"conditions,omitzero"`
	Temperature float64  `json:"temperature_c"`
	Wind        *float64 `json:"wind_kmh,omitzero"`
	Source      string   `json:"source"`
}

// skies groups the WMO weather codes that Open-Meteo uses.
var skies = []struct {
	english, chinese string
	codes            []int
}{
	{"clear", "晴", []int{0, 1}},
	{"partly cloudy", "多云", []int{2}},
	{"overcast", "阴", []int{3}},
	{"fog", "雾", []int{45, 48}},
	{"drizzle", "毛毛雨", []int{51, 53, 55}},
	{"freezing rain", "冻雨", []int{56, 57, 66, 67}},
	{"rain", "雨", []int{61, 63, 65, 80, 81, 82}},
	{"snow", "雪", []int{71, 73, 75, 77, 85, 86}},
	{"thunderstorm", "雷暴", []int{95, 96, 99}},
}

func (m openMeteo) tool() tool.Definer {
	conditions := choices{}
	for _, sky := range skies {
		conditions[sky.english] = text(sky.english, sky.chinese)
	}
	return tool.Func[weatherQuery, weather]{
		Name:        "get_weather",
		Description: "Get the current weather in a city.",
		Level:       tool.L1,
		Timeout:     10 * time.Second,
		Cache:       5 * time.Minute,
		Display: tool.Display{
			Summary: text("Get the weather in {city}", "查询{city}的天气"),
			Fields: fields{
				"city": label("City", "城市"), "country": label("Country or region", "国家或地区"), "source": label("Source", "数据来源"),
				"temperature_c": label("Temperature (°C)", "气温（°C）"), "wind_kmh": label("Wind (km/h)", "风速（km/h）"),
				"conditions": {Label: text("Conditions", "天气"), Choices: conditions},
			},
		},
		Examples: slices.Concat(
			en("weather in {city}", "what's the weather in {city}", "what is the weather in {city}", "what's the weather like in {city}",
				"how is the weather in {city}"),
			zh("{city}天气", "{city}的天气", "{city}天气怎么样", "{city}的天气怎么样", "{city}今天天气怎么样", "查询{city}的天气", "查询{city}天气",
				"查{city}的天气", "查{city}天气"),
		),
		Run: m.current,
	}
}

func (m openMeteo) current(ctx context.Context, _ tool.Call, in weatherQuery) (weather, error) {
	language := "en"
	if strings.ContainsFunc(in.City, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
		language = "zh"
	}
	var places struct {
		Results []struct {
			Name      string  `json:"name"`
			Country   string  `json:"country"`
			Latitude  float64 `json:"latitude"`
			Longitude float64 `json:"longitude"`
		} `json:"results"`
	}
	if err := fetch(ctx, m.geocoding, "/v1/search", url.Values{"name": {in.City}, "count": {"1"}, "language": {language}}, &places); err != nil {
		return weather{}, err
	}
	if len(places.Results) == 0 {
		return weather{}, fmt.Errorf("no place called %q was found; try the city's name alone, or in English", in.City)
	}
	place := places.Results[0]
	// Pointers tell a missing reading from 0 °C or a clear sky.
	var forecast struct {
		Current struct {
			Temperature *float64 `json:"temperature_2m"`
			Wind        *float64 `json:"wind_speed_10m"`
			Code        *int     `json:"weather_code"`
		} `json:"current"`
	}
	err := fetch(ctx, m.forecast, "/v1/forecast", url.Values{
		"latitude": {fmt.Sprintf("%.4f", place.Latitude)}, "longitude": {fmt.Sprintf("%.4f", place.Longitude)},
		"current": {"temperature_2m,wind_speed_10m,weather_code"},
	}, &forecast)
	now := forecast.Current
	if err != nil || now.Temperature == nil {
		return weather{}, cmp.Or(err, errors.New("the weather service has no reading for that place; try again later"))
	}
	report := weather{City: place.Name, Country: place.Country, Temperature: *now.Temperature, Wind: now.Wind, Source: "Open-Meteo.com"}
	for _, sky := range skies {
		if now.Code != nil && slices.Contains(sky.codes, *now.Code) {
			report.Conditions = sky.english
		}
	}
	return report, nil
}

func fetch(ctx context.Context, base, path string, query url.Values, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(base, "/")+path+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("the weather service could not be reached (%w); it needs internet access", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the weather service answered %s; try again later", response.Status)
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, tool.MaxResult), answer); err != nil {
		return fmt.Errorf("the weather service's answer could not be read (%w); try again later", err)
	}
	return nil
}
