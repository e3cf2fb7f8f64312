/**
 * A store has a number for each named zone. These are the numbers that Neo4j 5.26 and 2026.08 were seen to store, by
 * region. A stored number can never change its meaning, so a later release can only add zones. America/Coyhaique
 * is left out: it is newer than Neo4j 5.26, and a server on an older Java could not read the value.
 */
const REGIONS: Record<string, string> = {
  "": `
    CET=32 CST6CDT=388 Cuba=68 EET=549 EST5EDT=276 Egypt=561 Eire=283 GB=138 GB-Eire=119 GMT=26 GMT0=293 Greenwich=403
    Hongkong=520 Iceland=380 Iran=472 Israel=78 Jamaica=494 Japan=538 Kwajalein=270 Libya=55 MET=263 MST7MDT=300 NZ=273
    NZ-CHAT=146 Navajo=486 PRC=374 PST8PDT=242 Poland=358 Portugal=168 ROK=254 Singapore=419 Turkey=489 UCT=521 UTC=232
    Universal=180 W-SU=547 WET=497 Zulu=316`,
  "Africa/": `
    Abidjan=267 Accra=287 Addis_Ababa=362 Algiers=129 Asmara=251 Asmera=110 Bamako=137 Bangui=492 Banjul=79 Bissau=495
    Blantyre=465 Brazzaville=349 Bujumbura=409 Cairo=10 Casablanca=414 Ceuta=208 Conakry=142 Dakar=474
    Dar_es_Salaam=357 Djibouti=215 Douala=333 El_Aaiun=318 Freetown=103 Gaborone=236 Harare=483 Johannesburg=491
    Juba=498 Kampala=401 Khartoum=490 Kigali=62 Kinshasa=440 Lagos=120 Libreville=314 Lome=394 Luanda=426
    Lubumbashi=143 Lusaka=470 Malabo=113 Maputo=315 Maseru=438 Mbabane=12 Mogadishu=94 Monrovia=559 Nairobi=4
    Ndjamena=194 Niamey=513 Nouakchott=219 Ouagadougou=319 Porto-Novo=350 Sao_Tome=187 Timbuktu=506 Tripoli=76 Tunis=72
    Windhoek=92`,
  "America/": `
    Adak=397 Anchorage=337 Anguilla=134 Antigua=226 Araguaina=67 Aruba=323 Asuncion=271 Atikokan=305 Atka=294 Bahia=507
    Bahia_Banderas=448 Barbados=153 Belem=500 Belize=19 Blanc-Sablon=378 Boa_Vista=526 Bogota=395 Boise=274
    Buenos_Aires=210 Cambridge_Bay=453 Campo_Grande=499 Cancun=437 Caracas=554 Catamarca=115 Cayenne=189 Cayman=325
    Chicago=28 Chihuahua=334 Ciudad_Juarez=605 Coral_Harbour=320 Cordoba=121 Costa_Rica=280 Creston=368
    Cuiaba=1 Curacao=163 Danmarkshavn=467 Dawson=281 Dawson_Creek=128 Denver=136 Detroit=468 Dominica=266 Edmonton=405
    Eirunepe=39 El_Salvador=8 Ensenada=503 Fort_Nelson=589 Fort_Wayne=127 Fortaleza=433 Glace_Bay=415 Godthab=116
    Goose_Bay=508 Grand_Turk=57 Grenada=527 Guadeloupe=555 Guatemala=16 Guayaquil=166 Guyana=165 Halifax=339 Havana=145
    Hermosillo=436 Indianapolis=228 Inuvik=229 Iqaluit=230 Jamaica=303 Jujuy=505 Juneau=203 Knox_IN=390 Kralendijk=223
    La_Paz=351 Lima=444 Los_Angeles=576 Louisville=157 Lower_Princes=463 Maceio=290 Managua=22 Manaus=102 Marigot=5
    Martinique=167 Matamoros=377 Mazatlan=256 Mendoza=268 Menominee=396 Merida=548 Metlakatla=214 Mexico_City=369
    Miquelon=41 Moncton=235 Monterrey=301 Montevideo=91 Montreal=517 Montserrat=449 Nassau=302 New_York=540 Nipigon=427
    Nome=487 Noronha=211 Nuuk=602 Ojinaga=335 Panama=20 Pangnirtung=510 Paramaribo=216 Phoenix=512 Port-au-Prince=422
    Port_of_Spain=182 Porto_Acre=148 Porto_Velho=477 Puerto_Rico=172 Punta_Arenas=599 Rainy_River=196 Rankin_Inlet=173
    Recife=209 Regina=126 Resolute=399 Rio_Branco=466 Rosario=550 Santa_Isabel=451 Santarem=269 Santiago=345
    Santo_Domingo=410 Sao_Paulo=161 Scoresbysund=480 Shiprock=566 Sitka=312 St_Barthelemy=424 St_Johns=131 St_Kitts=552
    St_Lucia=446 St_Thomas=132 St_Vincent=239 Swift_Current=212 Tegucigalpa=36 Thule=469 Thunder_Bay=361 Tijuana=330
    Toronto=573 Tortola=476 Vancouver=464 Virgin=509 Whitehorse=514 Winnipeg=567 Yakutat=247 Yellowknife=201`,
  "America/Argentina/": `
    Buenos_Aires=579 Catamarca=46 ComodRivadavia=525 Cordoba=60 Jujuy=177 La_Rioja=473 Mendoza=105 Rio_Gallegos=112
    Salta=70 San_Juan=519 San_Luis=344 Tucuman=535 Ushuaia=347`,
  "America/Indiana/": `
    Indianapolis=341 Knox=285 Marengo=367 Petersburg=23 Tell_City=329 Vevay=205 Vincennes=221 Winamac=523`,
  "America/Kentucky/": `
    Louisville=246 Monticello=317`,
  "America/North_Dakota/": `
    Beulah=286 Center=324 New_Salem=562`,
  "Antarctica/": `
    Casey=249 Davis=99 DumontDUrville=352 Macquarie=233 Mawson=222 McMurdo=100 Palmer=360 Rothera=340 South_Pole=354
    Syowa=87 Troll=585 Vostok=370`,
  "Arctic/": `
    Longyearbyen=553`,
  "Asia/": `
    Aden=0 Almaty=63 Amman=569 Anadyr=563 Aqtau=6 Aqtobe=311 Ashgabat=425 Ashkhabad=365 Atyrau=597 Baghdad=327
    Bahrain=431 Baku=346 Bangkok=356 Barnaul=590 Beirut=184 Bishkek=304 Brunei=450 Calcutta=534 Chita=586
    Choibalsan=147 Chongqing=282 Chungking=21 Colombo=454 Dacca=123 Damascus=343 Dhaka=152 Dili=135 Dubai=65
    Dushanbe=164 Famagusta=596 Gaza=240 Harbin=385 Hebron=556 Ho_Chi_Minh=248 Hong_Kong=471 Hovd=336 Irkutsk=565
    Istanbul=144 Jakarta=207 Jayapura=162 Jerusalem=371 Kabul=536 Kamchatka=481 Karachi=93 Kashgar=29 Kathmandu=441
    Katmandu=511 Khandyga=529 Kolkata=260 Krasnoyarsk=402 Kuala_Lumpur=530 Kuching=13 Kuwait=391 Macao=101 Macau=106
    Magadan=420 Makassar=518 Manila=355 Muscat=430 Nicosia=522 Novokuznetsk=387 Novosibirsk=69 Omsk=149 Oral=200
    Phnom_Penh=61 Pontianak=9 Pyongyang=238 Qatar=417 Qostanay=600 Qyzylorda=244 Rangoon=532 Riyadh=379 Saigon=502
    Sakhalin=478 Samarkand=59 Seoul=442 Shanghai=179 Singapore=574 Srednekolymsk=587 Taipei=353 Tashkent=206
    Tbilisi=516 Tehran=496 Tel_Aviv=185 Thimbu=482 Thimphu=531 Tokyo=572 Tomsk=593 Ujung_Pandang=382 Ulaanbaatar=326
    Ulan_Bator=272 Urumqi=460 Ust-Nera=560 Vientiane=375 Vladivostok=313 Yakutsk=190 Yangon=595 Yekaterinburg=156
    Yerevan=24`,
  "Atlantic/": `
    Azores=252 Bermuda=279 Canary=389 Cape_Verde=155 Faeroe=243 Faroe=288 Jan_Mayen=428 Madeira=359 Reykjavik=348
    South_Georgia=383 St_Helena=53 Stanley=306`,
  "Australia/": `
    ACT=118 Adelaide=213 Brisbane=457 Broken_Hill=264 Canberra=262 Currie=275 Darwin=528 Eucla=178 Hobart=17 LHI=445
    Lindeman=575 Lord_Howe=297 Melbourne=564 NSW=307 North=192 Perth=95 Queensland=257 South=407 Sydney=443 Tasmania=54
    Victoria=204 West=455 Yancowinna=198`,
  "Brazil/": `
    Acre=429 DeNoronha=364 East=96 West=322`,
  "Canada/": `
    Atlantic=52 Central=408 Eastern=416 Mountain=452 Newfoundland=245 Pacific=234 Saskatchewan=551 Yukon=51`,
  "Chile/": `
    Continental=30 EasterIsland=338`,
  "Etc/": `
    GMT=97 GMT+0=77 GMT+1=74 GMT+10=479 GMT+11=485 GMT+12=484 GMT+2=73 GMT+3=71 GMT+4=84 GMT+5=83 GMT+6=82 GMT+7=80
    GMT+8=3 GMT+9=2 GMT-0=34 GMT-1=33 GMT-10=543 GMT-11=542 GMT-12=541 GMT-13=546 GMT-14=545 GMT-2=44 GMT-3=42 GMT-4=40
    GMT-5=37 GMT-6=49 GMT-7=48 GMT-8=47 GMT-9=45 GMT0=434 Greenwich=501 UCT=291 UTC=570 Universal=241 Zulu=366`,
  "Europe/": `
    Amsterdam=284 Andorra=372 Astrakhan=591 Athens=582 Belfast=423 Belgrade=493 Berlin=169 Bratislava=533 Brussels=25
    Bucharest=104 Budapest=176 Busingen=111 Chisinau=171 Copenhagen=250 Dublin=298 Gibraltar=141 Guernsey=56
    Helsinki=183 Isle_of_Man=66 Istanbul=38 Jersey=35 Kaliningrad=90 Kiev=418 Kirov=594 Kyiv=604 Lisbon=384
    Ljubljana=160 London=18 Luxembourg=43 Madrid=447 Malta=107 Mariehamn=130 Minsk=412 Monaco=584 Moscow=170
    Nicosia=580 Oslo=386 Paris=193 Podgorica=406 Prague=220 Riga=265 Rome=122 Samara=224 San_Marino=328 Sarajevo=117
    Saratov=598 Simferopol=217 Skopje=114 Sofia=218 Stockholm=175 Tallinn=488 Tirane=259 Tiraspol=154 Ulyanovsk=592
    Uzhgorod=363 Vaduz=150 Vatican=568 Vienna=253 Vilnius=432 Volgograd=462 Warsaw=27 Zagreb=181 Zaporozhye=50
    Zurich=133`,
  "Indian/": `
    Antananarivo=456 Chagos=188 Christmas=225 Cocos=537 Comoro=81 Kerguelen=557 Mahe=310 Maldives=197 Mauritius=124
    Mayotte=458 Reunion=88`,
  "Mexico/": `
    BajaNorte=289 BajaSur=108 General=139`,
  "Pacific/": `
    Apia=292 Auckland=413 Bougainville=588 Chatham=159 Chuuk=237 Easter=98 Efate=393 Enderbury=202 Fakaofo=75 Fiji=195
    Funafuti=231 Galapagos=191 Gambier=227 Guadalcanal=581 Guam=277 Honolulu=14 Johnston=158 Kanton=603 Kiritimati=376
    Kosrae=439 Kwajalein=7 Majuro=578 Marquesas=321 Midway=504 Nauru=258 Niue=295 Norfolk=398 Noumea=515 Pago_Pago=11
    Palau=89 Pitcairn=255 Pohnpei=381 Ponape=174 Port_Moresby=85 Rarotonga=15 Saipan=331 Samoa=125 Tahiti=109
    Tarawa=400 Tongatapu=539 Truk=299 Wake=278 Wallis=140 Yap=31`,
  "SystemV/": `
    AST4=199 AST4ADT=571 CST6=309 CST6CDT=475 EST5=404 EST5EDT=577 HST10=392 MST7=261 MST7MDT=524 PST8=421 PST8PDT=558
    YST9=332 YST9YDT=544`,
  "US/": `
    Alaska=64 Aleutian=461 Arizona=86 Central=186 East-Indiana=435 Eastern=411 Hawaii=308 Indiana-Starke=459
    Michigan=151 Mountain=342 Pacific=583 Samoa=373`,
};

export const ZONE_IDS: Map<string, number> = new Map(
  Object.entries(REGIONS).flatMap(([region, zones]) =>
    [...zones.matchAll(/(\S+)=(\d+)/g)].map(([, name, id]) => [region + name, Number(id)] as const),
  ),
);
